import { changed, readFailed } from "../errors.js";
import type { Readable } from "../io/readable.js";
import { type Pieces, piecesOf } from "./pieces.js";

/** So many pieces of a file, of so many bytes, stand for all of it. */
const SAMPLES = 16;
const SAMPLE_BYTES = 256;

/** A pending read does not keep its stream alive in Chromium, which would collect the whole call that waits for it. */
const reading = new Set<BlobFile>();

/** A plan reads its files from front to back, so most reads go on where the last one ended. */
export class BlobFile implements Readable {
  readonly name: string;
  readonly size: number;
  readonly #blob: Blob;
  #pieces: Pieces | undefined;
  /** Where the next piece starts. */
  #offset: number | undefined;

  constructor(name: string, blob: Blob) {
    this.name = name;
    this.size = blob.size;
    this.#blob = blob;
  }

  async read(offset: number, target: Uint8Array): Promise<void> {
    reading.add(this);
    try {
      const pieces = (this.#pieces ??= piecesOf(this.#blob));
      if (this.#offset !== offset) pieces.seek(offset);
      for (let filled = 0; filled < target.length;) {
        const piece = await pieces.next(target.length - filled);
        if (piece.length === 0) throw new Error("it ended early");
        target.set(piece, filled);
        filled += piece.length;
      }
      this.#offset = offset + target.length;
    } catch (error) {
      this.close();
      throw readFailed(this.name, error);
    } finally {
      reading.delete(this);
    }
  }

  /**
   * Chromium refuses to read a file that has changed, but goes on with a stream that is open. Firefox reads whatever
   * is there, so only the bytes can tell.
   */
  async watch(): Promise<() => Promise<void>> {
    const before = await this.#sample();
    return async () => {
      const now = await this.#sample();
      if (now.length !== before.length || now.some((byte, index) => byte !== before[index])) {
        throw changed(this.name);
      }
    };
  }

  close(): void {
    this.#pieces?.close();
    this.#pieces = undefined;
    this.#offset = undefined;
  }

  /** From the first bytes to the last. */
  async #sample(): Promise<Uint8Array> {
    const stride = (this.size - SAMPLE_BYTES) / (SAMPLES - 1);
    const starts = Array.from({ length: SAMPLES }, (_, index) => Math.round(index * stride));
    const isSmall = this.size <= SAMPLES * SAMPLE_BYTES;
    const pieces = isSmall
      ? [this.#blob]
      : starts.map((start) => this.#blob.slice(start, start + SAMPLE_BYTES));
    try {
      return new Uint8Array(await new Blob(pieces).arrayBuffer());
    } catch (error) {
      throw readFailed(this.name, error);
    }
  }
}
