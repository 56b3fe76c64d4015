// The messages between the caller's thread and the engine's worker.

import type { Failure } from "./errors.js";
import type { Candidate, FormatInfo, Inspection, Progress, Report, SchemeInfo } from "./types/results.js";

/** One file. `blob` is a place in the request's `blobs`. */
export type Entry = { name: string; blob: number } | { url: string } | { path: string };

export interface Hub {
  /** Without a slash at its end. */
  endpoint: string;
  token: string | undefined;
}

/** What a call reads. */
export interface Reading {
  source: Entry[] | { id: string; revision: string };
  imatrix?: Entry | undefined;
  hub: Hub;
  blobs: Blob[];
}

export type Destination =
  | FileSystemFileHandle
  /** In the origin's private file system. */
  | { folders: string[]; name: string }
  /** In Node: where to write, and the path that this will replace. */
  | { draft: string; target: string };

export interface Capabilities {
  backend: string;
  formats: FormatInfo[];
  schemes: SchemeInfo[];
}

/** What each thread of rayon's pool starts from. */
export interface PoolStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  receiver: number;
}

/** `recipe` is the JSON that `web/crate/request.rs` reads. */
type Planning = Reading & { recipe: string };

interface Data {
  data: ArrayBuffer;
}

/** An object that lives in the worker. */
interface Handle {
  id: number;
}

/** What each call takes and gives. */
export interface Calls {
  start(request: { threads: number }): Capabilities;

  quantize(request: Data & { dtype: string; shape: number[]; recipe: string }): Data & { report: Report };
  dequantize(request: Data): Data;

  inspect(request: Reading): Inspection;
  plan(request: Planning & { zipped: boolean }): Report;
  compare(request: Planning & { sample: number }): Candidate[];
  preview(request: Planning & { tensor: string }): Data & { columns: number; groupSize: number };
  quantizeModel(request: Planning & { zipped: boolean; measure: boolean; output: Destination }): Report;
  dequantizeModel(request: Reading & { options: string; output: Destination }): Report;

  /** Without `inputs`, the data is a packed tensor. */
  createLinear(
    request: Handle & Data & { inputs?: number | undefined; bias: Float32Array | undefined },
  ): [outputs: number, inputs: number];
  forward(request: Handle & Data): Data;
  createCompressor(
    request: Handle & { bits: number; rows: number; columns: number; zeroThreshold: boolean },
  ): null;
  compress(request: Handle & Data): Data;
  decompress(request: Handle & Data): Data;
  residual(request: Handle): Data;
  free(request: Handle): null;
}

export type Request<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type Answer<Name extends keyof Calls> = ReturnType<Calls[Name]>;

export type ToWorker = { call: keyof Calls; request: object } | "cancel";

export type Reply = { progress: Progress } | { answer: unknown } | { failure: Failure };

/** `poolThread` asks for one more thread. */
export type FromWorker = Reply | { poolThread: PoolStart };

/** Tensor data moves between the threads, and is not copied. */
export function transferred(message: unknown): ArrayBuffer[] {
  const { data } = Object(message) as { data?: unknown };
  return data instanceof ArrayBuffer ? [data] : [];
}
