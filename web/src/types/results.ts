import type { FormatName, GgufSchemeName, SchemeName } from "./options.js";

export interface PackedTensor {
  scheme: SchemeName;
  shape: number[];
  /** A whole file with the one tensor `values`: GGUF for its presets, and else a `fewbits` file. */
  bytes: Uint8Array<ArrayBuffer>;
}

export interface Report {
  inputBytes: number;
  outputBytes: number;
  /** The files of an output that is a folder, the parts of one that is split, or ONNX with its external data. */
  files?: { name: string; size: number }[];
  /** Over all tensors, kept ones too. */
  bitsPerWeight: number;
  /** Over all quantized tensors, if it was measured. */
  error: Accuracy | null;
  /** If the job is calibrated. */
  calibration?: Effort;
  warnings: string[];
  tensors: TensorReport[];
}

/** What it takes to run a model on a text. */
export interface Effort {
  /** The tokens of the text that are used. */
  tokens: number;
  /** An estimate of the peak memory. */
  memoryBytes: number;
  /** About how many multiplications and additions there are. */
  operations: number;
  /** In a plan: a rough estimate of the time, by a short trial on this machine. */
  seconds?: number;
  /**
   * Whether the types are still to be chosen, by running the model. `outputBytes` is then a bound, and the tensors'
   * types are those that the size gives without calibration.
   */
  isOpen: boolean;
}

/** How a file's predictions of the next token differ from those of its source. */
export interface Loss {
  /** The mean KL divergence, in nats. It is 0 for the same predictions. */
  klDivergence: number;
  /** The standard error of that mean. */
  klDivergenceError: number;
  /** The share of places at which both find the same token likeliest, from 0 to 1. */
  topAgreement: number;
  /** The file's, on the text. */
  perplexity: number;
  sourcePerplexity: number;
  /** The tokens of the text that were used. */
  tokens: number;
  /** Those of them that were predicted. */
  scoredTokens: number;
  /** What the figures mean, for people. */
  verdict: string;
  warnings: string[];
}

/** One output of a set. */
export interface Outcome extends Report {
  /** Or the size that it fits, such as `92MB`. */
  scheme: SchemeName | `${number}${string}`;
  /** Its name or path; of a model in parts, that of the first. If none was given, it is made of the model's name. */
  output: string;
  /** The lines that run it under that name: for GGUF one for llama.cpp and, if that takes it, one for Ollama. */
  usage: string[];
}

/** What the engine keeps on disk until `release` or `close`. */
export interface Kept {
  /** Of a model in parts, the first. */
  file: File;
  /** Of a model in parts, all of them. Each is released by itself. */
  parts?: File[];
}

export interface TensorReport {
  /** Its name in the source. */
  name: string;
  /** Its name in the output, if that is another. */
  storedAs: string | null;
  /** In ONNX, the name of the first node that computes with it. */
  node?: string;
  /** As safetensors names it, such as `BF16`. */
  dtype: string;
  shape: number[];
  /** In GGUF, the tensor's own type, such as `q6_k`. */
  scheme: SchemeName | null;
  /** Why it has a wider type than the scheme asks for. */
  fallback: string | null;
  /** Why the tensor is not quantized. */
  kept: string | null;
  inputBytes: number;
  outputBytes: number;
  bitsPerWeight: number;
  error: Accuracy | null;
}

export interface Accuracy {
  rmse: number;
  /** The ratio of signal to noise in decibels; null where there is no error. */
  snrDb: number | null;
  maxError: number;
}

export interface Inspection {
  format: "safetensors" | "fewbits" | "gguf" | "onnx" | "npy";
  /** Of a `fewbits` file. */
  formatVersion: number | null;
  /** The `model_type` of its config, or what a GGUF file says. */
  architecture: string | null;
  /** What it makes of a text, if it is a GGUF file or of a family that is known. */
  gives: "text" | "embeddings" | "scores" | null;
  /** The scheme that it gets as GGUF, unless the options name one. */
  defaultPreset: GgufSchemeName;
  /** If it is a LoRA adapter alone, whose own tensors are then the ones listed. */
  adapter: Adapter | null;
  /** The weight files. */
  files: { name: string; size: number }[];
  /** Their size together. */
  bytes: number;
  /** The number of elements in all tensors. */
  weights: number;
  bitsPerWeight: number;
  /** Of an array in GGUF, only its length. */
  metadata: Record<string, string>;
  warnings: string[];
  /** A quantized tensor appears once, as what it decodes to. */
  tensors: TensorInfo[];
}

/** What an adapter says of the model that it was trained on. */
export interface Adapter {
  /** An id on the hub, or a path on the machine that it was trained on. */
  base: string | null;
  /** The branch, tag or commit of that id. */
  revision: string | null;
}

export interface TensorInfo {
  name: string;
  /** In ONNX, that of the first node that computes with it. */
  node?: string;
  dtype: string;
  shape: number[];
  /** If it is quantized. A file may hold one that this release does not know. */
  scheme: string | null;
  bytes: number;
  bitsPerWeight: number;
  /** Why it cannot be decoded. */
  problem: string | null;
}

/** What quantizing with one scheme would give. */
export interface Candidate {
  scheme: SchemeName;
  inputBytes: number;
  /** Exact; for a folder, the sum of its files. */
  outputBytes: number;
  bitsPerWeight: number;
  /** A scheme keeps the tensors that it cannot take. */
  quantizedTensors: number;
  /** Over those tensors. */
  error: Accuracy | null;
  /** What `error` is worth. */
  basis: Basis;
  /** Why quantizing would fail. */
  problem: string | null;
}

/**
 * How an error is known:
 * - `measured`: on all values;
 * - `estimate`: on a sample, and close to the true one;
 * - `rough`: on a sample, though a few outliers decide it, so that it may be far off either way;
 * - `bound`: on a sample that has only a part of a tensor's range, so that the true error is larger.
 */
export type Basis = "measured" | "estimate" | "rough" | "bound";

/** About 64 rows, in the order in which the format stores them. A range for the whole tensor is that of all its rows. */
export interface Preview {
  before: Float32Array;
  after: Float32Array;
  /** The length of a row. The last may be short. */
  columns: number;
  /** How many neighbouring values share one set of levels. */
  groupSize: number;
}

/** A model on the hub, as a text names it. */
export interface ModelLink {
  /** Such as `owner/name`. */
  id: string;
  /** The branch, tag or commit in a link. */
  revision: string | null;
  /** The file or the subfolder in a link. */
  path: string | null;
}

export interface FormatInfo {
  name: FormatName;
  summary: string;
  /** How an output's name ends, with the dot. */
  extension: string;
  schemes: SchemeName[];
  defaultScheme: SchemeName;
}

export interface SchemeInfo {
  name: SchemeName;
  /** The library that defines it. */
  origin: string;
  summary: string;
  settings: SettingInfo[];
}

/** An option of a scheme. `name` is its key in the options. */
export type SettingInfo = { name: string; help: string } & (
  { kind: "flag" | "integer" } | { kind: "table"; common: string[] }
);
