/** Runs jobs in a worker, one at a time and in the order of the calls. */
export interface Engine {
  /** The number of threads that encode. */
  readonly threads: number;
  /** Why that is fewer than was asked for, if it is. */
  readonly fallback: string | undefined;
  /** The instruction set of the kernels. */
  readonly backend: string;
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

/** One safetensors file, or the files of a model's folder in any order. */
export type Source = Blob | Iterable<Blob>;

export type SchemeName =
  | "nf4"
  | "fp4"
  | "blockwise8"
  | `rowwise${1 | 2 | 4 | 8}`
  | `embedding${2 | 4 | 8}`
  | "affine8"
  | `feedback${1 | 2 | 4 | 8}`
  | `fake${2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15 | 16}`;

export interface SchemeOptions {
  /** `nf4` by default. */
  scheme?: SchemeName | undefined;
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
  /** A row is one index of the first axis. By default the values are a single row. */
  shape?: readonly number[] | undefined;
  /** What the bits of a `Uint16Array` mean. */
  dtype?: "f32" | "f16" | "bf16" | undefined;
}

export interface ModelOptions extends SchemeOptions {
  format?: "fewbits" | undefined;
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
  scheme: SchemeName;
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
  name: string;
  /** As safetensors names it, such as `BF16`. */
  dtype: string;
  shape: number[];
  scheme: SchemeName | null;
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
