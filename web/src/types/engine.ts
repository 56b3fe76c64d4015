/// <reference lib="esnext.disposable" preserve="true" />

import type {
  CompareOptions,
  CompressorOptions,
  EvaluateOptions,
  JobOptions,
  LinearOptions,
  ModelOptions,
  Output,
  ProgressOptions,
  RestoreOptions,
  SetOptions,
  SetOutput,
  Source,
  SourceOptions,
  TensorOptions,
} from "./options.js";
import type {
  Candidate,
  FormatInfo,
  Inspection,
  Kept,
  Loss,
  ModelLink,
  Outcome,
  PackedTensor,
  Preview,
  Report,
  SchemeInfo,
} from "./results.js";

/** Runs jobs in a worker, one at a time and in the order of the calls. Arrays are copied at the time of a call. */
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
  /** The names that llama.cpp knows for the option `preTokenizer`, the usual ones first. */
  readonly preTokenizers: readonly string[];

  /** Quantizes one tensor. */
  quantize(values: Float32Array | Uint16Array, options?: TensorOptions): Promise<PackedTensor>;
  /** Decodes what `quantize` made. */
  dequantize(packed: Pick<PackedTensor, "bytes">): Promise<Float32Array>;

  /** The model on the hub that a text would name as a source, if any. It makes no request. */
  parseLink(text: string, options?: Pick<SourceOptions, "endpoint">): Promise<ModelLink | null>;
  /** Lists a model's tensors and metadata, from headers alone. */
  inspect(source: Source, options?: SourceOptions & ProgressOptions): Promise<Inspection>;
  /** Plans an output for each of several schemes. */
  plan(source: Source, options: SetOptions): Promise<Outcome[]>;
  /** Tells each tensor's treatment and the exact size of the output, from headers and configs alone. */
  plan(source: Source, options?: JobOptions): Promise<Report>;
  /** Measures the size and the error of several schemes, and writes nothing. */
  compare(source: Source, options?: CompareOptions): Promise<Candidate[]>;
  /** Gives the first rows of one tensor, before and after the options' scheme. */
  preview(source: Source, tensor: string, options?: ModelOptions & ProgressOptions): Promise<Preview>;

  /** Writes an output for each of several schemes, from one reading: all of them, or none. */
  quantizeModel(source: Source, options: SetOptions & { output: SetOutput }): Promise<Outcome[]>;
  quantizeModel(source: Source, options: SetOptions & { output?: undefined }): Promise<(Outcome & Kept)[]>;
  quantizeModel(source: Source, options: SetOptions): Promise<(Outcome & Partial<Kept>)[]>;
  /** Quantizes a model into `output`, which is changed only if the job succeeds. */
  quantizeModel(source: Source, options: JobOptions & { output: Output }): Promise<Report>;
  /** Quantizes a model into a file that is kept on disk until `release` or `close`. */
  quantizeModel(source: Source, options?: JobOptions & { output?: undefined }): Promise<Report & Kept>;
  quantizeModel(source: Source, options?: JobOptions): Promise<Report & Partial<Kept>>;

  /** Runs a GGUF file and its source on a text, and tells how their predictions differ. `file` may be its parts. */
  evaluate(source: Source, file: Source, options?: EvaluateOptions): Promise<Loss>;

  /** Decodes a `fewbits` file, a GGUF file or an FP8 checkpoint into plain safetensors in `output`. */
  dequantizeModel(source: Source, options: RestoreOptions & { output: Output }): Promise<Report>;
  /** The same, into a file that is kept on disk until `release` or `close`. */
  dequantizeModel(
    source: Source,
    options?: RestoreOptions & { output?: undefined },
  ): Promise<Report & { file: File }>;
  dequantizeModel(source: Source, options?: RestoreOptions): Promise<Report & { file?: File }>;

  /** Packs a layer's weights once, with a symmetric 8-bit scale for each row. */
  createLinear(
    weights: Float32Array,
    options: LinearOptions & { shape: readonly [outputs: number, inputs: number] },
  ): Promise<Linear>;
  /** Takes an `affine8` matrix as it is. */
  createLinear(weights: Pick<PackedTensor, "bytes">, options?: LinearOptions): Promise<Linear>;
  /** Makes a compressor with a residual of zero. */
  createCompressor(options: CompressorOptions): Promise<Compressor>;

  /** Deletes a report's file before the engine closes. */
  release(file: File): Promise<void>;
  /** Cancels every call, ends the workers and deletes the reports' files. */
  close(): Promise<void>;
  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

export interface EngineOptions {
  /** From 1 to 64. By default, one for each core, up to 16. In a browser, more than one needs cross-origin isolation. */
  threads?: number | undefined;
}

/** `y = x Wᵀ + bias`, multiplied exactly in 8-bit integers. */
export interface Linear {
  readonly inputs: number;
  readonly outputs: number;
  /** Takes any number of rows of `inputs` values, which are quantized over their range, and gives rows of `outputs`. */
  forward(batch: Float32Array): Promise<Float32Array>;
  /** Frees the weights. */
  close(): Promise<void>;
  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** Compresses one matrix again and again, such as a gradient. What one step drops is sent in later ones. */
export interface Compressor {
  /** Packs the values with the residual. If it rejects, the residual stays as it was. */
  compress(values: Float32Array): Promise<Uint8Array>;
  /** Unpacks what any compressor of this shape and width made. */
  decompress(packed: Uint8Array): Promise<Float32Array>;
  /** What has been given and not yet sent. */
  residual(): Promise<Float32Array>;
  /** Frees the residual. */
  close(): Promise<void>;
  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}
