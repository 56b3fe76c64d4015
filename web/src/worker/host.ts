// What differs between a browser and Node, on the worker's side.

import type { Readable } from "../io/readable.js";
import type { Destination, FromWorker } from "../protocol.js";
import type { Progress, Report } from "../types/results.js";
import type { Input, Listing } from "./input.js";
import type { Loader, Runtime } from "./load.js";
import type { FileOutput } from "./output.js";

export interface Host extends Loader {
  send(message: FromWorker, transfer: ArrayBuffer[]): void;
  /** `blob` is what has arrived in place of the caller's. */
  openBlob(name: string, blob: unknown): Readable;
  list(path: string): Promise<Listing>;
  create(destination: Destination, plan: Report, input: Input): Promise<FileOutput>;
}

/** What a call has to work with. */
export interface Context extends Runtime {
  host: Host;
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}
