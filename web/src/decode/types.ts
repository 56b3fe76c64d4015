import type { Wait } from "../types/progress.js";

export type { Wait };

/** A file's bytes, a File or a Blob, a URL, or in Node a path. Without Range requests, a URL is fetched whole. */
export type WeightsSource = ArrayBuffer | ArrayBufferView | Blob | URL | string;

export interface OpenOptions {
  /** Cancels the opening of a URL, and every later `get` from it. */
  signal?: AbortSignal | undefined;
  /** Called before each wait for a URL's server, and without an argument when the waiting is over. */
  onWait?: ((wait?: Wait) => void) | undefined;
}

/** An open `fewbits` or plain safetensors file. It holds nothing that needs closing. */
export interface Weights {
  /** By name. A quantized tensor appears once. */
  readonly tensors: readonly WeightsTensor[];
  /** The model's own metadata. */
  readonly metadata: Readonly<Record<string, string>>;
  /** Reads and decodes one tensor, row by row, on the calling thread. Integers and F64 are converted. */
  get(name: string): Promise<Float32Array>;
}

export interface WeightsTensor {
  readonly name: string;
  /** Its type before it was quantized, such as `BF16`. */
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly scheme: string | null;
}
