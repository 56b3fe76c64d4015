import { FewbitsError, invalid, messageOf, readFailed } from "../errors.js";
import { Exchange } from "../io/http.js";
import { patiently } from "../io/patience.js";
import { type Readable, bufferFile } from "../io/readable.js";
import { RemoteFile, findRemote, nameOf } from "../io/remote.js";
import * as wasm from "../wasm/decoders/fewbits.js";
import { type Header, readHeader } from "./header.js";
import { Parts } from "./parts.js";
import { decode } from "./schemes.js";
import type { OpenOptions, Weights, WeightsSource } from "./types.js";

/** What differs between a browser and Node. */
export interface Surroundings {
  /** The module's bytes, where its glue cannot fetch them. */
  readModule?(): Promise<Uint8Array<ArrayBuffer>>;
  /** A file on disk, or a whole URL. */
  locate(place: string | URL): Promise<Readable> | string | undefined;
}

/** The module is loaded once, unless that fails. */
let loading: Promise<unknown> | undefined;

export async function openWeights(
  surroundings: Surroundings,
  source: WeightsSource,
  options: OpenOptions,
): Promise<Weights> {
  loading ??= load(surroundings);
  const opening = toFile(surroundings, source, options).then(async (file) => {
    const header = await readHeader(file).finally(() => file.close?.());
    return { file, header };
  });
  const [{ file, header }] = await Promise.all([opening, loading]);
  addPlainRecords(header);
  const { stored, records, metadata } = header;
  const tensors = [...records].map(([name, { dtype, shape, scheme }]) => ({
    name,
    dtype,
    shape,
    scheme: scheme || null,
  }));
  // One at a time, because a file has one stream.
  let idle: Promise<unknown> = Promise.resolve();
  return {
    tensors: tensors.sort((a, b) => (a.name < b.name ? -1 : 1)),
    metadata,
    async get(name) {
      const record = records.get(name);
      if (!record) {
        throw new FewbitsError({
          code: "not-found",
          message: `there is no tensor ${JSON.stringify(name)}`,
          tensor: name,
        });
      }
      const values = idle
        .then(() => decode(wasm, new Parts(file, name, record, stored)))
        .finally(() => file.close?.());
      idle = values.then(
        () => undefined,
        () => undefined,
      );
      return values;
    },
  };
}

/** An array that is no part of a quantized tensor is a tensor of its own. */
function addPlainRecords({ stored, records }: Header): void {
  const claimed = new Set([...records.values()].flatMap(({ parts }) => Object.values(parts)));
  for (const [name, { dtype, shape }] of stored) {
    if (claimed.has(name)) continue;
    records.set(name, { scheme: "", dtype, shape, parts: { values: name }, parameters: null });
  }
}

async function load(surroundings: Surroundings): Promise<void> {
  try {
    const bytes = await surroundings.readModule?.();
    await wasm.default(bytes && { module_or_path: bytes });
  } catch (error) {
    loading = undefined;
    throw new FewbitsError({ code: "unsupported", message: `the decoder did not load: ${messageOf(error)}` });
  }
}

async function toFile(
  surroundings: Surroundings,
  source: WeightsSource,
  options: OpenOptions,
): Promise<Readable> {
  if (source instanceof ArrayBuffer) return bufferFile("buffer", new Uint8Array(source));
  if (ArrayBuffer.isView(source)) {
    return bufferFile("buffer", new Uint8Array(source.buffer, source.byteOffset, source.byteLength));
  }
  if (source instanceof Blob) return blobFile(source instanceof File ? source.name : "blob", source);
  const place = typeof source === "string" || source instanceof URL ? surroundings.locate(source) : undefined;
  if (!place) {
    throw invalid("the source must be an ArrayBuffer, a typed array, a Blob, a URL or, in Node, a path");
  }
  return typeof place === "string" ? urlFile(place, { ...options }) : place;
}

async function urlFile(url: string, { signal, onWait }: OpenOptions): Promise<Readable> {
  if (signal && !("aborted" in Object(signal))) throw invalid("signal must be an AbortSignal");
  const access = { signal, onWait, reached: new Set<string>() };
  try {
    return new RemoteFile(await findRemote(url, access), access);
  } catch (error) {
    if (!(error instanceof FewbitsError && error.code === "no-ranges")) throw error;
  }
  const name = nameOf(url);
  return patiently(access, async () => {
    const exchange = new Exchange(name, access);
    await exchange.send(url);
    return blobFile(name, await exchange.rest());
  });
}

/** Takes a slice for each read, because tensors are read in any order. */
function blobFile(name: string, blob: Blob): Readable {
  const read = async (offset: number, target: Uint8Array): Promise<void> => {
    try {
      const bytes = await blob.slice(offset, offset + target.length).arrayBuffer();
      if (bytes.byteLength < target.length) throw new Error("it ended early");
      target.set(new Uint8Array(bytes));
    } catch (error) {
      throw readFailed(name, error);
    }
  };
  return { name, size: blob.size, read };
}
