import { changed, readFailed } from "../errors.js";
import type { Readable } from "../io/readable.js";

/** The most bytes that one read of the stream takes. */
const MAX_PIECE = 4 << 20;

/** So many pieces of a file, of so many bytes, stand for all of it. */
const SAMPLES = 16;
const SAMPLE_BYTES = 256;

/** A pending read does not keep its stream alive in Chromium, which would collect the whole call that waits for it. */
const reading = new Set<BlobFile>();

/**
 * A plan reads its files from front to back, so one stream stays open, and the browser fills it while
 * the kernels run. Of the ways to read a Blob, a BYOB reader is the fastest and makes no garbage.
 */
export class BlobFile implements Readable {
  readonly name: string;
  readonly size: number;
  readonly #blob: Blob;
  /** BYOB readers refuse shared memory, so the bytes stop here first. */
  #spare: ArrayBuffer | undefined;
  #stream: { offset: number; reader: ReadableStreamBYOBReader } | undefined;

  constructor(name: string, blob: Blob) {
    this.name = name;
    this.size = blob.size;
    this.#blob = blob;
  }

  async read(offset: number, target: Uint8Array): Promise<void> {
    reading.add(this);
    try {
      this.#spare ??= new ArrayBuffer(Math.min(this.size, MAX_PIECE));
      if (this.#stream?.offset !== offset) {
        this.#cancel();
        const reader = this.#blob.slice(offset).stream().getReader({ mode: "byob" });
        this.#stream = { offset, reader };
      }
      for (let filled = 0; filled < target.length;) {
        const wanted: number = Math.min(target.length - filled, this.#spare.byteLength);
        const { value, done }: ReadableStreamReadResult<Uint8Array<ArrayBuffer>> =
          await this.#stream.reader.read(new Uint8Array(this.#spare, 0, wanted));
        if (done) throw new Error("it ended early");
        // The read took the buffer away, and gives it back as a new object.
        this.#spare = value.buffer;
        target.set(value, filled);
        filled += value.length;
      }
      this.#stream.offset += target.length;
    } catch (error) {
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
    this.#cancel();
    this.#stream = undefined;
    this.#spare = undefined;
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

  #cancel(): void {
    this.#stream?.reader.cancel().catch(() => undefined);
  }
}
