import type { Progress } from "./progress.js";

/**
 * One safetensors, GGUF, ONNX or `.npy` file, the files of a model's folder in any order, a model id such as `owner/name` or
 * `gpt2`, or a link to a model or its file on the hub.
 * In Node, a path may also be a folder or a shard index, and goes before an id of the same name.
 */
export type Source = SourceFile | Iterable<SourceFile>;

/**
 * A File or a Blob, a URL, or in Node a path. A URL's server must take Range requests. In a browser, a string may be
 * relative to the page; start it with `./` if it could be taken for a model id.
 */
export type SourceFile = Blob | URL | string;

/** In a browser a `FileSystemFileHandle`, and in Node a path. */
export type Output = { readonly kind: "file"; readonly name: string } | string;

/** For several files. In a browser a `FileSystemDirectoryHandle`, and in Node a path with `{scheme}` in it. */
export type SetOutput = Output | { readonly kind: "directory"; readonly name: string };

/**
 * The output of `transformers` is a folder, and so is that of `onnx` under a name that does not end in `.onnx`. A folder
 * arrives as a zip archive, except at a path that does not end in `.zip`.
 */
export type FormatName = "fewbits" | "gguf" | "transformers" | "onnx";

/** A scheme of any format. */
export type SchemeName = FewbitsSchemeName | GgufSchemeName | "int8" | "nbits4" | "nbits8";

/** The presets of llama.cpp, and `q5_1_s` for encoders. `q3_k`, `q4_k` and `q5_k` stand for those with `_m`. */
export type GgufSchemeName =
  | `q${4 | 5}_${0 | 1 | "k" | "k_s" | "k_m"}`
  | `q3_k${"" | "_s" | "_m" | "_l"}`
  | "q2_k"
  | "iq4_xs"
  | "q5_1_s"
  | "q6_k"
  | "q8_0"
  | "iq4_nl"
  | "f16"
  | "bf16"
  | "f32";

/** The schemes of the `fewbits` format. */
export type FewbitsSchemeName =
  | "nf4"
  | "fp4"
  | "blockwise8"
  | `rowwise${1 | 2 | 4 | 8}`
  | `embedding${2 | 4 | 8}`
  | "affine8"
  | `feedback${1 | 2 | 4 | 8}`
  | `fake${2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15 | 16}`;

export interface SchemeOptions {
  /** Values that share one scale: by default 64 at 4 bits and 4096 at 8, and for `nbits` 32 and 128. */
  blockSize?: number | undefined;
  /** Quantize the scales too. */
  nested?: boolean | undefined;
  /** For `blockwise8`: a table's name, such as `dynamic` or `quantile`, or 2 to 256 ascending entries in [-1, 1]. */
  codebook?: string | readonly number[] | Float32Array | undefined;
  /** For `rowwise`: round up or down at random, so that the error has no bias. */
  stochastic?: boolean | undefined;
  /** With `stochastic`: a whole number that decides the random numbers; 0 by default. */
  seed?: number | undefined;
  /** For `affine8` and `fake`: a range for each row, and not one for the tensor. */
  perChannel?: boolean | undefined;
  /** For `affine8`: make the zero point 0, where values have both signs. */
  symmetric?: boolean | undefined;
  /** For `feedback1`: split each row at zero, and not at its mean. */
  zeroThreshold?: boolean | undefined;
  /** For `fake`: leave out the lowest level. */
  narrowRange?: boolean | undefined;
}

export interface TensorOptions extends SchemeOptions {
  /** `nf4` by default. A preset of GGUF stands for its base type, and needs a last axis of whole blocks. */
  scheme?: SchemeName | undefined;
  /** A row is one index of the first axis. By default the values are a single row. */
  shape?: readonly number[] | undefined;
  /** What the bits of a `Uint16Array` mean. */
  dtype?: "f32" | "f16" | "bf16" | undefined;
  /** A text or a whole number for each row, which `fewbits/vectors` gives with what it finds. */
  ids?: readonly (string | number)[] | undefined;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface SourceOptions {
  /** The branch, tag or commit of a model id; `main` by default. */
  revision?: string | undefined;
  /** For gated and private models. It is sent to the origin of `endpoint` only. In Node, by default that of Hugging Face's tools. */
  token?: string | undefined;
  /** The hub; by default Hugging Face, or in Node `HF_ENDPOINT`. */
  endpoint?: string | undefined;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface ModelOptions extends SchemeOptions, SourceOptions {
  /** By default the one that the output's name calls for, `onnx` for a source in ONNX, or else the first that takes the scheme. */
  format?: FormatName | undefined;
  /** By default the model's `defaultPreset` for GGUF, which for most is `q4_k_m`; `nbits8` for ONNX; `embedding4` for `.npy`; else `nf4`. */
  scheme?: SchemeName | undefined;
  /** The model that a source which is a LoRA adapter is merged into. By default, the one that its config names. */
  base?: Source | undefined;
  /** The model's name, for a format that records one. By default, its id, or that of its folder. */
  name?: string | undefined;
  /** For GGUF: the file that `llama-imatrix` wrote, to spend precision where it matters. */
  imatrix?: SourceFile | undefined;
  /** For GGUF: llama.cpp's name for the rule that splits text, where the tokenizer is not recognized. */
  preTokenizer?: string | undefined;
  /** For GGUF: keys to set. One keeps the type that it has, and an empty value removes it. */
  metadata?: Readonly<Record<string, string | number | boolean | readonly string[]>> | undefined;
  /** For GGUF and ONNX: write files of at most so many bytes, or of a size such as `"2GB"`, unless the model fits into one. */
  splitSize?: number | string | undefined;
  /** A tokenizer in place of the model's: its file or files, a folder or an id. */
  tokenizer?: Source | undefined;
  /** A chat template in Jinja in place of the model's: its file, or its text. */
  chatTemplate?: SourceFile | undefined;
  /** For ONNX without an `output`: an archive of the folder that transformers.js loads, in place of the one file. */
  zip?: boolean | undefined;
  /** For vectors: a text or a whole number for each, or a file with a JSON array of them or one on each line. */
  ids?: readonly (string | number)[] | SourceFile | undefined;
  /** Take a model that is quantized already: in GGUF or by bitsandbytes, though the errors add up, or in ONNX for its other weights. */
  requantize?: boolean | undefined;
  /** Patterns, such as `*embed*`, of tensors to leave as they are. In ONNX a node's name matches too. */
  keep?: readonly string[] | undefined;
  /** Other schemes for the tensors that match. Of several patterns that match, the last counts. */
  set?: Readonly<Record<string, SchemeName>> | ReadonlyMap<string, SchemeName> | undefined;
}

export interface ProgressOptions {
  /** Called some 25 times a second, at the end, and around each wait for a server. If it throws, the call goes on. */
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface JobOptions extends ModelOptions, ProgressOptions {
  /** It is not written in order, so it cannot be a stream. */
  output?: Output | undefined;
  /** Whether to measure each tensor's error; true by default. */
  measure?: boolean | undefined;
  /** In place of a scheme: the GGUF file of at most so many bytes, or of a size such as `"92MB"`, that loses least. */
  size?: number | string | undefined;
  /** For GGUF: run the model on a text, and round so that its answers change least. It takes far longer. */
  calibrate?: boolean | undefined;
  /** The text for that, in UTF-8: its file, or a string with a line break in it. It implies `calibrate`. */
  calibrationText?: SourceFile | undefined;
  /** How many of its first tokens to use, in whole windows of 512; 8,192 by default. It implies `calibrate`. */
  calibrationTokens?: number | undefined;
}

export interface SetOptions extends Omit<JobOptions, "scheme" | "output"> {
  /** Each gives an output, and all share one reading of the source. With `size` it is empty, and there is one. */
  scheme: readonly SchemeName[];
  /** In a browser's folder, they are named after the model and the scheme, and no file is replaced. */
  output?: SetOutput | undefined;
}

export interface EvaluateOptions
  extends SourceOptions, ProgressOptions, Pick<ModelOptions, "base" | "tokenizer"> {
  /** In UTF-8: its file, or a string with a line break in it. By default fewbits' own, which calibration never uses. */
  text?: SourceFile | undefined;
  /** How many of its first tokens to use, in whole windows of 512; 4,096 by default. */
  tokens?: number | undefined;
}

export interface RestoreOptions extends SourceOptions, ProgressOptions {
  output?: Output | undefined;
  /** The type of every float tensor. By default each has its original one, or F32 from GGUF's blocks. */
  dtype?: "f32" | "f16" | "bf16" | undefined;
  /** Patterns of tensors to leave out. */
  skip?: readonly string[] | undefined;
}

export interface CompareOptions extends ModelOptions, ProgressOptions {
  /** One more for `schemes`, or by itself the only one. */
  scheme?: SchemeName | undefined;
  /** By default, all of the format. */
  schemes?: readonly SchemeName[] | undefined;
  /**
   * Estimates the errors from about so many values, spread evenly over the model. Sizes stay exact, and each
   * candidate's `basis` says what its error is worth.
   */
  sample?: number | undefined;
}

export interface LinearOptions {
  /** One number for each output. */
  bias?: Float32Array | undefined;
}

export interface CompressorOptions {
  /** Each row gets a range of its own. */
  shape: readonly [rows: number, columns: number];
  /** 1 by default. */
  bits?: 1 | 2 | 4 | 8 | undefined;
  /** At 1 bit: split each row at zero, and not at its mean. */
  zeroThreshold?: boolean | undefined;
}
