// A Blob that is backed by a file cannot be sent to a worker, so all stay behind, and the worker asks for their bytes.

/** What the worker gets in place of a Blob. `index` is its place in the request's `blobs`. */
export interface Lent {
  index: number;
  size: number;
}

export interface Asking {
  asks: { index: number; start: number; end: number };
}

/** The bytes, or why they could not be read. */
export interface Lending {
  lends: ArrayBuffer | string;
}
