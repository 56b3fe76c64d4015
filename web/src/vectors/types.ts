import type { Wait } from "../types/progress.js";

export type { Wait };

/** A file's bytes, a File or a Blob, a URL, or in Node a path. */
export type VectorsSource = ArrayBuffer | ArrayBufferView | Blob | URL | string;

export interface VectorsOptions {
  /** The tensor whose rows are the vectors. By default, the only one in `embedding2`, `4` or `8`, or in `feedback1`. */
  tensor?: string | undefined;
  /** Cancels the reading of a URL. */
  signal?: AbortSignal | undefined;
  /** Called before each wait for a URL's server, and without an argument when the waiting is over. */
  onWait?: ((wait?: Wait) => void) | undefined;
}

export type Id = string | number;

/** Vectors that stay packed in memory. All calls run on the calling thread. */
export interface Vectors {
  /** How many there are. */
  readonly length: number;
  /** The values in each. */
  readonly dimensions: number;
  readonly scheme: string;
  /** One for each vector, if the file has them. */
  readonly ids: readonly Id[] | null;
  /** Decodes one vector. */
  row(index: number): Float32Array;
  /** The vectors with the highest scores, the best first. They are those that a search of the decoded vectors finds. */
  search(query: ArrayLike<number>, options?: SearchOptions): Match[];
  /** Frees the memory now, and not when this object is collected. */
  close(): void;
}

export interface SearchOptions {
  /** How many to find at most; 10 by default. */
  count?: number | undefined;
  /** `cosine` by default. The first search by it also measures the length of each vector. */
  metric?: "cosine" | "dot" | undefined;
}

export interface Match {
  index: number;
  /** The index, if the file has no ids. */
  id: Id;
  score: number;
}
