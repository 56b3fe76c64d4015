// Opens a file, and loads the module that goes with it.

import { FewbitsError, invalid, messageOf, readFailed } from "../errors.js";
import { Exchange } from "../io/http.js";
import { patiently } from "../io/patience.js";
import { type Readable, bufferFile } from "../io/readable.js";
import { RemoteFile, findRemote, nameOf } from "../io/remote.js";
import { type Header, readHeader } from "./header.js";
import type { OpenOptions, WeightsSource } from "./types.js";

/** What differs between a browser and Node. */
export interface Surroundings {
  /** The module's bytes, where its glue cannot fetch them. */
  readModule?(): Promise<Uint8Array<ArrayBuffer>>;
  /** A file on disk, or a whole URL. */
  locate(place: string | URL): Promise<Readable> | string | undefined;
}

type Initialize<Module> = (given?: { module_or_path: Uint8Array<ArrayBuffer> }) => Promise<Module>;

/** The module is loaded once, unless that fails. */
export function loaderOf<Module>(
  initialize: Initialize<Module>,
): (surroundings: Surroundings) => Promise<Module> {
  let loading: Promise<Module> | undefined;
  const load = async (surroundings: Surroundings): Promise<Module> => {
    const bytes = await surroundings.readModule?.();
    return initialize(bytes && { module_or_path: bytes });
  };
  return (surroundings) =>
    (loading ??= load(surroundings).catch((error: unknown) => {
      loading = undefined;
      throw new FewbitsError({
        code: "unsupported",
        message: `the decoder did not load: ${messageOf(error)}`,
      });
    }));
}

export async function openFile(
  surroundings: Surroundings,
  source: WeightsSource,
  options: OpenOptions,
): Promise<{ file: Readable; header: Header }> {
  const file = await toFile(surroundings, source, options);
  return { file, header: await readHeader(file).finally(() => file.close?.()) };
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
