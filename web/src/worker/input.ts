// Reads source bytes into WebAssembly memory.

import { FewbitsError, messageOf } from "../errors.js";
import type { NamedBlob } from "../protocol.js";

export interface Input {
  readonly files: readonly { name: string; size: number }[];
  read(file: number, offset: number, target: Uint8Array): Promise<void> | void;
  close?(): void;
}

export function bufferInput(data: ArrayBuffer): Input {
  return {
    files: [{ name: "packed tensor", size: data.byteLength }],
    read(_, offset, target) {
      target.set(new Uint8Array(data, offset, target.length));
    },
  };
}

/**
 * A plan reads its files from front to back, so one stream stays open, and the browser fills it while
 * the kernels run. Of the ways to read a Blob, a BYOB reader is the fastest and makes no garbage.
 */
export class BlobInput implements Input {
  readonly files: Input["files"];
  readonly #blobs: readonly NamedBlob[];
  /** BYOB readers refuse shared memory, so the bytes stop here first. */
  #spare = new ArrayBuffer(4 << 20);
  #stream: { file: number; offset: number; reader: ReadableStreamBYOBReader } | undefined;

  constructor(blobs: readonly NamedBlob[]) {
    this.#blobs = blobs;
    this.files = blobs.map(({ name, blob }) => ({ name, size: blob.size }));
  }

  async read(file: number, offset: number, target: Uint8Array): Promise<void> {
    const source = this.#blobs[file];
    if (!source) throw new RangeError(`there is no source file ${file}`);
    try {
      if (this.#stream?.file !== file || this.#stream.offset !== offset) {
        this.close();
        this.#stream = {
          file,
          offset,
          reader: source.blob.slice(offset).stream().getReader({ mode: "byob" }),
        };
      }
      for (let filled = 0; filled < target.length;) {
        const wanted = Math.min(target.length - filled, this.#spare.byteLength);
        const { value, done } = await this.#stream.reader.read(new Uint8Array(this.#spare, 0, wanted));
        if (done) throw new Error("it ended early");
        this.#spare = value.buffer;
        target.set(value, filled);
        filled += value.length;
      }
      this.#stream.offset += target.length;
    } catch (error) {
      const message = `${source.name}: cannot read the file (${messageOf(error)}); if it has changed or moved, choose it again`;
      throw new FewbitsError({ code: "read-failed", message, file: source.name });
    }
  }

  close(): void {
    this.#stream?.reader.cancel().catch(() => undefined);
    this.#stream = undefined;
  }
}
