// The files of a source.

import { invalid } from "../errors.js";
import { type Readable, bufferFile, readPart } from "../io/readable.js";
import { RemoteFile } from "../io/remote.js";
import type { Entry, Reading } from "../protocol.js";
import type { Context } from "./host.js";
import { listModel } from "./hub.js";

export interface Listing {
  files: Readable[];
  /** The one that is the model, whatever its name. */
  chosen?: number | undefined;
  /** The path that the model is named after. */
  folder?: string | undefined;
  /** Where to keep headers and configs for later calls, if the files cannot change. */
  headers?: Map<string, Uint8Array>;
}

export class Input {
  readonly listing: Listing;
  /** Those of the files that belong to the model. */
  readonly used = new Set<Readable>();
  /** Only one is open, because a model can have more shards than a process can have files. */
  #current: Readable | undefined;

  constructor(listing: Listing) {
    this.listing = listing;
  }

  static of(data: ArrayBuffer): Input {
    return new Input({ files: [bufferFile("packed tensor", new Uint8Array(data))], chosen: 0 });
  }

  static async open(context: Context, reading: Reading): Promise<Input> {
    const { source, hub } = reading;
    if (!Array.isArray(source))
      return new Input(await listModel(source.id, source.revision, { hub, signal: context.signal }));
    const [first, ...others] = source;
    if (first && others.length === 0) return new Input(await list(context, reading, first));
    const files = [];
    for (const entry of source) files.push(await openEntry(context, reading, entry));
    return new Input({ files });
  }

  file(index: number): Readable {
    const file = this.listing.files[index];
    if (!file) throw new RangeError(`there is no source file ${index}`);
    if (file !== this.#current) this.close();
    this.used.add((this.#current = file));
    return file;
  }

  async header(index: number, offset: number, length: number): Promise<Uint8Array> {
    const [{ headers }, key] = [this.listing, [index, offset, length].join()];
    const bytes = headers?.get(key) ?? (await readPart(this.file(index), offset, length));
    headers?.set(key, bytes);
    return bytes;
  }

  close(): void {
    this.#current?.close?.();
  }
}

/** A path brings its neighbours along. */
async function list({ host, signal }: Context, { blobs, hub }: Reading, entry: Entry): Promise<Listing> {
  if ("path" in entry) return host.list(entry.path);
  const file =
    "url" in entry
      ? await RemoteFile.open(entry.url, { hub, signal })
      : host.openBlob(entry.name, blobs[entry.blob]);
  return { files: [file], chosen: 0 };
}

export async function openEntry(context: Context, reading: Reading, entry: Entry): Promise<Readable> {
  const { files, chosen = -1 } = await list(context, reading, entry);
  const file = files[chosen];
  if (!file) throw invalid("a folder can only be the whole source");
  return file;
}
