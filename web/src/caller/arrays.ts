// Copies of the caller's arrays, which can move to the worker.

import { invalid } from "../errors.js";
import { fromArguments } from "./arguments.js";

/** `slice` would not do: it shares a Node Buffer's memory, and its copy of shared memory is shared too. */
export function copied(view: ArrayBufferView): ArrayBuffer {
  // It throws for an array that has been transferred.
  const bytes = fromArguments(() => new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
  return new Uint8Array(bytes).buffer;
}

export function packedData(bytes: unknown): ArrayBuffer {
  if (!(bytes instanceof Uint8Array)) throw invalid("packed data must be in a Uint8Array");
  return copied(bytes);
}

/** Of what `quantize` gave. */
export function packedTensor(packed: unknown): ArrayBuffer {
  const { bytes } = Object(packed) as { bytes?: unknown };
  if (bytes === undefined) {
    throw invalid("a packed tensor must be an object with `bytes`, as `quantize` gives it");
  }
  return packedData(bytes);
}
