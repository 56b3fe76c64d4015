// The files of a source.

import { invalid } from "../errors.js";
import { listModel } from "../io/hub.js";
import type { Listing } from "../io/listing.js";
import { type Readable, bufferFile, readPart } from "../io/readable.js";
import { RemoteFile } from "../io/remote.js";
import { type Entry, type Reading, notAFile } from "../protocol/messages.js";
import type { Context } from "./context.js";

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
    return new Input(await listSource(context, reading));
  }

  file(index: number): Readable {
    const file = this.listing.files[index];
    if (!file) throw new RangeError(`there is no source file ${index}`);
    if (file !== this.#current) this.close();
    this.#current = file;
    this.used.add(file);
    return file;
  }

  async header(index: number, offset: number, length: number): Promise<Uint8Array> {
    const { headers } = this.listing;
    const key = [index, offset, length].join();
    const bytes = headers?.get(key) ?? (await readPart(this.file(index), offset, length));
    headers?.set(key, bytes);
    return bytes;
  }

  close(): void {
    this.#current?.close?.();
  }
}

async function listSource(context: Context, reading: Reading): Promise<Listing> {
  const { possibleId, revision, entries, hub } = reading;
  if (possibleId !== undefined && context.wasm.isModelId(possibleId)) {
    return listModel(possibleId, revision ?? "main", { hub, signal: context.signal });
  }
  if (revision !== undefined) throw invalid("a revision needs a model id as the source");

  const [first, ...others] = entries;
  if (first && others.length === 0) return listEntry(context, reading, first);
  const files = [];
  for (const entry of entries) files.push(await openEntry(context, reading, entry));
  return { files };
}

/** A path brings its neighbours along. */
async function listEntry({ host, signal }: Context, { blobs, hub }: Reading, entry: Entry): Promise<Listing> {
  if ("unusable" in entry) throw notAFile();
  if ("path" in entry) return host.list(entry.path);
  const file =
    "url" in entry
      ? await RemoteFile.open(entry.url, { hub, signal })
      : host.openBlob(entry.name, blobs[entry.blob]);
  return { files: [file], chosen: 0 };
}

/** One file, without its neighbours. */
export async function openEntry(context: Context, reading: Reading, entry: Entry): Promise<Readable> {
  const { files, chosen } = await listEntry(context, reading, entry);
  const file = chosen === undefined ? undefined : files[chosen];
  if (!file) throw invalid("a folder can only be the whole source");
  return file;
}
