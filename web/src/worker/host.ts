// What differs between a browser and Node, on the worker's side. `caller/platform.ts` has the caller's side.

import type { Listing } from "../io/listing.js";
import type { FileOutput, Target } from "../io/output.js";
import type { Readable } from "../io/readable.js";
import type { Destination, FromWorker } from "../protocol/messages.js";
import type { ModelLink } from "../types/results.js";
import type { Loader } from "./load.js";

/** Whether all files of a subfolder with this name can belong to the model. */
export type LooksInto = (subfolder: string) => boolean;

export interface Host extends Loader {
  send(message: FromWorker, transfer: ArrayBuffer[]): void;
  /** `blob` is what has arrived in place of the caller's. */
  openBlob(name: string, blob: unknown): Readable;
  list(path: string, looksInto: LooksInto): Promise<Listing>;
  /** The path of a model in a cache of Hugging Face's tools. */
  findCached?(cache: string, link: ModelLink): Promise<string>;
  /** Opens one target of a plan. It must not replace any of `sources`. */
  create(destination: Destination, target: Target, sources: Iterable<Readable>): Promise<FileOutput>;
}
