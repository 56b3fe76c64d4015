// The messages between the page and the engine's worker.

import type { Failure } from "./errors.js";
import type { FormatInfo, Progress, Report, SchemeInfo } from "./types.js";

export interface NamedBlob {
  name: string;
  blob: Blob;
}

/** A file of the caller's, or a path in the origin's private file system. */
export type Destination = FileSystemFileHandle | { folders: string[]; name: string };

export interface Capabilities {
  backend: string;
  formats: FormatInfo[];
  schemes: SchemeInfo[];
}

export interface Recipe {
  /** What `web/crate/request.rs` reads. */
  json: string;
  imatrix?: NamedBlob | undefined;
}

/** What each call takes and gives. */
export interface Calls {
  start(request: { threads: number; alarm: string }): Capabilities;
  quantize(request: { data: ArrayBuffer; dtype: string; shape: number[]; recipe: Recipe }): {
    report: Report;
    data: ArrayBuffer;
  };
  dequantize(request: { data: ArrayBuffer }): { data: ArrayBuffer };
  plan(request: { files: NamedBlob[]; recipe: Recipe }): Report;
  quantizeModel(request: {
    files: NamedBlob[];
    recipe: Recipe;
    measure: boolean;
    output: Destination;
  }): Report;
}

export type Request<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type Answer<Name extends keyof Calls> = ReturnType<Calls[Name]>;

export type ToWorker =
  { [Name in keyof Calls]: { call: Name; request: Request<Name> } }[keyof Calls] | "cancel";

export type FromWorker = { progress: Progress } | { answer: unknown } | { failure: Failure };

/** Tensor data moves between the threads, and is not copied. */
export function transferred(message: unknown): Transferable[] {
  const { data } = message as { data?: unknown };
  return data instanceof ArrayBuffer ? [data] : [];
}
