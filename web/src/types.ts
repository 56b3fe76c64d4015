/** Runs jobs in a worker, one at a time and in the order of the calls. */
export interface Engine {
  /** The number of threads that encode. */
  readonly threads: number;
  /** Why that is fewer than was asked for, if it is. */
  readonly fallback: string | undefined;
  /** The instruction set of the kernels. */
  readonly backend: string;
  /** Every format, with the schemes that it takes. */
  readonly formats: readonly FormatInfo[];
  /** Every scheme, with its options. */
  readonly schemes: readonly SchemeInfo[];

  /** Quantizes one tensor. The values are copied at the time of the call. */
  quantize(values: Float32Array | Uint16Array, options?: TensorOptions): Promise<PackedTensor>;
  /** Decodes what `quantize` made. */
  dequantize(packed: Pick<PackedTensor, "bytes">): Promise<Float32Array>;
  /** Reads headers alone, and tells each tensor's treatment and the exact size of the output. */
  plan(source: Source, options?: ModelOptions): Promise<Report>;
  /** Quantizes a model into a file of the caller's, which is changed only if the job succeeds. */
  quantizeModel(source: Source, options: JobOptions & { output: FileSystemFileHandle }): Promise<Report>;
  /** Quantizes a model into a file that the browser keeps on disk until `release` or `close`. */
  quantizeModel(
    source: Source,
    options?: JobOptions & { output?: undefined },
  ): Promise<Report & { file: File }>;
  quantizeModel(source: Source, options?: JobOptions): Promise<Report & { file?: File }>;
  /** Deletes a report's file before the engine closes. */
  release(file: File): Promise<void>;
  /** Cancels every call, ends the workers and deletes the reports' files. */
  close(): Promise<void>;
}

export interface EngineOptions {
  /** From 1 to 64. By default, one for each core, up to 16. More than one needs a cross-origin isolated page. */
  threads?: number | undefined;
}

/** One safetensors or GGUF file, or the files of a model's folder in any order. */
export type Source = Blob | Iterable<Blob>;

/** The output of `transformers` is a folder, which arrives as a zip archive. */
export type FormatName = "fewbits" | "gguf" | "transformers";

/** A scheme of any format. */
export type SchemeName = TensorSchemeName | GgufSchemeName | "int8";

/** The presets of llama.cpp. `q4_k` and `q5_k` stand for `q4_k_m` and `q5_k_m`. */
export type GgufSchemeName =
  `q${4 | 5}_${0 | 1 | "k" | "k_s" | "k_m"}` | "q6_k" | "q8_0" | "iq4_nl" | "f16" | "bf16" | "f32";

/** The schemes of single tensors, and of the `fewbits` format. */
export type TensorSchemeName =
  | "nf4"
  | "fp4"
  | "blockwise8"
  | `rowwise${1 | 2 | 4 | 8}`
  | `embedding${2 | 4 | 8}`
  | "affine8"
  | `feedback${1 | 2 | 4 | 8}`
  | `fake${2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15 | 16}`;

export interface SchemeOptions {
  /** Values that share one scale: 64 by default at 4 bits, and 4096 at 8 bits. */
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
  /** `nf4` by default. */
  scheme?: TensorSchemeName | undefined;
  /** A row is one index of the first axis. By default the values are a single row. */
  shape?: readonly number[] | undefined;
  /** What the bits of a `Uint16Array` mean. */
  dtype?: "f32" | "f16" | "bf16" | undefined;
}

export interface ModelOptions extends SchemeOptions {
  /** By default, the first format that takes the scheme. */
  format?: FormatName | undefined;
  /** By default `q4_k_m` for GGUF, and else `nf4`. */
  scheme?: SchemeName | undefined;
  /** The model's name, for a format that records one. By default, that of its folder. */
  name?: string | undefined;
  /** For GGUF: the file that `llama-imatrix` wrote, to spend precision where it matters. */
  imatrix?: Blob | undefined;
  /** For GGUF: llama.cpp's name for the rule that splits text, where the tokenizer is not recognized. */
  preTokenizer?: string | undefined;
  /** For GGUF: take a source that is quantized already, though the errors add up. */
  requantize?: boolean | undefined;
  /** Patterns, such as `*embed*`, of tensors to leave as they are. */
  keep?: readonly string[] | undefined;
  /** Other schemes for the tensors that match. Of several patterns that match, the last counts. */
  set?: Readonly<Record<string, SchemeName>> | undefined;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface JobOptions extends ModelOptions {
  output?: FileSystemFileHandle | undefined;
  /** Whether to measure each tensor's error; true by default. */
  measure?: boolean | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface Progress {
  /** The source bytes dealt with. A tensor that is read twice counts twice. */
  done: number;
  total: number;
  tensor: string;
}

export interface PackedTensor {
  scheme: TensorSchemeName;
  shape: number[];
  /** A whole `fewbits` file with the one tensor `values`. */
  bytes: Uint8Array<ArrayBuffer>;
}

export interface Report {
  inputBytes: number;
  outputBytes: number;
  /** Over all tensors, kept ones too. */
  bitsPerWeight: number;
  /** Over all quantized tensors, if it was measured. */
  error: Accuracy | null;
  warnings: string[];
  tensors: TensorReport[];
}

export interface TensorReport {
  /** Its name in the source. */
  name: string;
  /** Its name in the output, if that is another. */
  storedAs: string | null;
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
