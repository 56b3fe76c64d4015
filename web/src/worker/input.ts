// The files of a source, while a call reads them.

import type { Listing } from "../io/listing.js";
import { type Readable, bufferFile, readPart } from "../io/readable.js";

export class Input {
  /** The one that is opened now. */
  listing: Listing;
  /** Its files, and after them those of the listings before it. */
  #files: Readable[];
  /** The files that the call has read, which no output may replace. */
  readonly used = new Set<Readable>();
  /** Only one is open, because a model can have more shards than a process can have files. */
  #current: Readable | undefined;

  constructor(listing: Listing) {
    this.listing = listing;
    this.#files = listing.files;
  }

  static of(data: ArrayBuffer): Input {
    return new Input({ files: [bufferFile("packed tensor", new Uint8Array(data))], chosen: 0 });
  }

  /** Goes on with an adapter's base or an evaluated file's source, whose files the model crate numbers first. */
  turnTo(base: Listing): void {
    this.listing = base;
    this.#files = [...base.files, ...this.#files];
  }

  file(index: number): Readable {
    const file = this.#files[index];
    if (!file) throw new RangeError(`there is no source file ${index}`);
    if (file !== this.#current) this.close();
    this.#current = file;
    this.used.add(file);
    return file;
  }

  header(index: number, offset: number, length: number): Promise<Uint8Array> {
    const file = this.file(index);
    return this.listing.headers?.read(file, offset, length) ?? readPart(file, offset, length);
  }

  /** Gives a function that fails if a file of the model has changed since it was opened. */
  async watch(): Promise<() => Promise<void>> {
    const checks = await Promise.all([...this.used].map(async (file) => file.watch?.()));
    return async () => {
      for (const check of checks) await check?.();
    };
  }

  close(): void {
    this.#current?.close?.();
  }
}
