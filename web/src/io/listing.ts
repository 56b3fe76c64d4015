import { type Readable, readPart } from "./readable.js";

/** Room for the largest tokenizer. Opening may read tensors too, of which there is no end. */
const MAX_CACHED_BYTES = 128 << 20;

/** The files among which a model is to be found. */
export interface Listing {
  files: Readable[];
  /** The place in `files` of the one that is the model, whatever its name. */
  chosen?: number | undefined;
  /** The path or the id that the model is named after. */
  folder?: string | undefined;
  id?: string | undefined;
  /** Only if the files cannot change. */
  headers?: HeaderCache;
}

/** Keeps what opening a model has read, for later calls. */
export class HeaderCache {
  readonly #parts = new Map<string, Uint8Array>();
  #bytes = 0;

  async read(file: Readable, offset: number, length: number): Promise<Uint8Array> {
    const key = [offset, length, file.name].join();
    const kept = this.#parts.get(key);
    if (kept) return kept;
    const part = await readPart(file, offset, length);
    if (this.#bytes + length <= MAX_CACHED_BYTES) {
      this.#parts.set(key, part);
      this.#bytes += length;
    }
    return part;
  }
}
