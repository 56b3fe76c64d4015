import { readFailed } from "../errors.js";
import type { Readable } from "../io/readable.js";

/** The most bytes that one read of the stream takes. */
const MAX_PIECE = 4 << 20;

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

  close(): void {
    this.#cancel();
    this.#stream = undefined;
    this.#spare = undefined;
  }

  #cancel(): void {
    this.#stream?.reader.cancel().catch(() => undefined);
  }
}
