// The two ways to read a Blob from front to back, in bounded memory.

/** The most bytes that are read at once. */
const MAX_PIECE = 4 << 20;

/** The least, so that a run of small tensors does not wait for the browser at each one. */
const MIN_SLICE = 256 << 10;

export interface Pieces {
  /** At most `wanted` bytes, which are valid until the next call. Gives none at the end. */
  next(wanted: number): Promise<Uint8Array>;
  /** Goes on from another place. */
  seek(offset: number): void;
  close(): void;
}

export function piecesOf(blob: Blob): Pieces {
  return hasByteStreams() && !isWebKit() ? new Streamed(blob) : new Sliced(blob);
}

/** Its streams queue the whole of a Blob, however slowly they are read. No feature shows that, so the name must. */
function isWebKit(): boolean {
  return navigator.userAgent.includes("AppleWebKit/") && !navigator.userAgent.includes("Chrome/");
}

/** The reader's class would not tell whether a Blob's stream takes it. */
function hasByteStreams(): boolean {
  try {
    new Blob().stream().getReader({ mode: "byob" });
    return true;
  } catch {
    return false;
  }
}

/** One stream stays open, and the browser fills it while the kernels run. This is the fastest, and makes no garbage. */
class Streamed implements Pieces {
  readonly #blob: Blob;
  /** BYOB readers refuse shared memory, so the bytes stop here first. */
  #spare: ArrayBuffer;
  #reader: ReadableStreamBYOBReader | undefined;

  constructor(blob: Blob) {
    this.#blob = blob;
    this.#spare = new ArrayBuffer(Math.min(blob.size, MAX_PIECE));
  }

  async next(wanted: number): Promise<Uint8Array> {
    const room = new Uint8Array(this.#spare, 0, Math.min(wanted, this.#spare.byteLength));
    const piece = (await this.#reader?.read(room))?.value ?? new Uint8Array();
    // The read took the buffer away, and gives it back as a new object.
    this.#spare = piece.buffer;
    return piece;
  }

  seek(offset: number): void {
    this.close();
    this.#reader = this.#blob.slice(offset).stream().getReader({ mode: "byob" });
  }

  close(): void {
    this.#reader?.cancel().catch(() => undefined);
  }
}

/** Nothing is read before it is wanted. */
class Sliced implements Pieces {
  readonly #blob: Blob;
  /** What has been read and not given out, and where that ends. */
  #waiting = new Uint8Array();
  #end = 0;

  constructor(blob: Blob) {
    this.#blob = blob;
  }

  async next(wanted: number): Promise<Uint8Array> {
    if (this.#waiting.length === 0) {
      const length = Math.min(Math.max(wanted, MIN_SLICE), MAX_PIECE);
      this.#waiting = new Uint8Array(await this.#blob.slice(this.#end, this.#end + length).arrayBuffer());
      this.#end += this.#waiting.length;
    }
    const piece = this.#waiting.subarray(0, wanted);
    this.#waiting = this.#waiting.subarray(piece.length);
    return piece;
  }

  seek(offset: number): void {
    this.close();
    this.#end = offset;
  }

  close(): void {
    this.#waiting = new Uint8Array();
  }
}
