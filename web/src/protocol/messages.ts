// The messages between the caller's thread and the engine's worker.

import { type Failure, type FewbitsError, invalid } from "../errors.js";
import type { Hub } from "../io/gateway.js";
import type { Progress } from "../types/progress.js";
import type { FormatName } from "../types/options.js";
import type {
  Candidate,
  FormatInfo,
  Inspection,
  Loss,
  ModelLink,
  Outcome,
  Report,
  SchemeInfo,
} from "../types/results.js";

/** One file. */
export type Entry =
  /** `blob` is a place in the request's `blobs`. */
  | { name: string; blob: number }
  | { url: string }
  | { path: string }
  /** A text that cannot be a URL or a path here. That is no error yet, because it may be a model's id. */
  | { unusable: true };

export function notAFile(): FewbitsError {
  return invalid("a file must be a File, a Blob, a URL or, in Node, a path");
}

/** Where a model is. */
export interface Whereabouts {
  /** A source that is one text. If the model crate takes it for a model's id or link, that goes before `entries`. */
  possibleLink: string | undefined;
  revision: string | undefined;
  entries: Entry[];
}

/** What a call reads. */
export interface Reading extends Whereabouts {
  /** For a source that is an adapter. */
  base: Whereabouts | undefined;
  tokenizer: Whereabouts | undefined;
  imatrix: Entry | undefined;
  chatTemplate: Entry | undefined;
  ids: Entry | undefined;
  /** What a model is run on. */
  text: Entry | undefined;
  /** A GGUF file that is compared with the source. */
  evaluated: Whereabouts | undefined;
  hub: Hub;
  blobs: Blob[];
}

/** A file in the origin's private file system. */
export interface PrivatePath {
  folders: string[];
  name: string;
}

/** In Node: where to write, and the path that this will replace. */
export interface DraftPath {
  draft: string;
  target: string;
}

/** A file that the worker makes in memory, and sends with its answer. */
export interface InMemory {
  /** What earlier results take. */
  heldBytes: number;
  /** Why there is no storage. */
  obstacle: string;
}

export type Destination = FileSystemFileHandle | PrivatePath | InMemory | DraftPath;

/** One for each file or folder, in the order of the outputs and their parts. */
export interface Writing {
  destinations: Destination[];
}

export interface Written<Result> {
  result: Result;
  /** The files that are nowhere but in memory. */
  held: Blob[];
}

export interface Capabilities {
  backend: string;
  formats: FormatInfo[];
  schemes: SchemeInfo[];
  preTokenizers: string[];
}

/** What each thread of rayon's pool starts from. */
export interface PoolStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  receiver: number;
  isFull: boolean;
}

export interface Recipe {
  /** The JSON that `web/crate/request.rs` reads. */
  recipe: string;
}

/** What the model crate needs to know of the output, to choose its format and whether to zip it. */
export interface OutputKind {
  outputName: string | undefined;
  mayBeFolder: boolean;
}

export interface OutputForm {
  format: FormatName;
  isFolder: boolean;
  /** Those that need no model to be told, before any is split. */
  paths: string[];
}

export type Planning = Reading & Recipe & Partial<OutputKind>;

export interface Run {
  /** If so, the call needs a worker that was started for that. */
  runsModel: boolean;
  tokens: number | undefined;
  /** What an earlier call to `survey` gave. */
  surveyed?: string | undefined;
}

export type Running = Planning & Run;

interface Data {
  data: ArrayBuffer;
}

/** An object that lives in the worker. */
interface Handle {
  id: number;
}

/** What each call takes and gives. */
export interface Calls extends StatefulCalls {
  start(request: { threads: number; isFull: boolean }): Capabilities;

  quantize(
    request: Data & Recipe & { dtype: string; shape: number[]; ids: string | undefined },
  ): Data & { report: Report };
  dequantize(request: Data): Data;

  parseLink(request: { text: string; endpoint: string }): ModelLink | null;
  inspect(request: Reading): Inspection;
  /** What a recipe writes: folders or files. */
  describeOutput(request: Recipe & OutputKind): OutputForm;
  plan(request: Running & OutputKind): Outcome[];
  /** Measures what chooses the types of a calibrated job, if they are open. */
  survey(request: Running & OutputKind): string | undefined;
  evaluate(request: Running): Loss;
  compare(request: Planning & { sample: number }): Candidate[];
  preview(request: Planning & { tensor: string }): Data & { columns: number; groupSize: number };
  quantizeModel(request: Running & OutputKind & Writing & { measure: boolean }): Written<Outcome[]>;
  /** `options` is the JSON that `web/crate/model.rs` reads. */
  dequantizeModel(request: Reading & OutputKind & Writing & { options: string }): Written<Report>;
}

/** Those on the objects that live in a worker. */
export interface StatefulCalls {
  /** Without `inputs`, the data is a packed tensor. */
  createLinear(request: Handle & Data & { inputs?: number | undefined; bias: Float32Array | undefined }): {
    outputs: number;
    inputs: number;
  };
  forward(request: Handle & Data): Data;
  createCompressor(
    request: Handle & { bits: number; rows: number; columns: number; zeroThreshold: boolean },
  ): null;
  compress(request: Handle & Data): Data;
  decompress(request: Handle & Data): Data;
  residual(request: Handle): Data;
  free(request: Handle): null;
}

const STATEFUL: Record<keyof StatefulCalls, true> = {
  createLinear: true,
  forward: true,
  createCompressor: true,
  compress: true,
  decompress: true,
  residual: true,
  free: true,
};

export type WorkerKind = "jobs" | "objects" | "runs";

export function workerFor(call: keyof Calls, request: object): WorkerKind {
  if (call in STATEFUL) return "objects";
  return (request as Partial<Run>).runsModel ? "runs" : "jobs";
}

export type Request<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type Answer<Name extends keyof Calls> = ReturnType<Calls[Name]>;

export type ToWorker = { call: keyof Calls; request: object } | "cancel";

export type Reply = { progress: Progress } | { answer: unknown } | { failure: Failure };

/** `poolThread` asks for one more thread. After `fatal`, the worker is of no more use. */
export type FromWorker = Reply | { poolThread: PoolStart } | { fatal: Failure };

/** Tensor data moves between the threads, and is not copied. */
export function transferred(message: unknown): ArrayBuffer[] {
  const { data } = Object(message) as { data?: unknown };
  return data instanceof ArrayBuffer ? [data] : [];
}
