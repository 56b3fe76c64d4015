// The caller's handles on objects that live in the worker.

import { invalid } from "../errors.js";
import { checkHeld } from "../protocol/limits.js";
import type { Compressor, Linear } from "../types/engine.js";
import type { CompressorOptions, LinearOptions } from "../types/options.js";
import type { PackedTensor } from "../types/results.js";
import { checkOptions, fromArguments, toShape } from "./arguments.js";
import { copied, packedData, packedTensor } from "./arrays.js";
import { ASYNC_DISPOSE } from "./dispose.js";
import { refuseOthers } from "./options.js";
import type { Queue } from "./queue.js";

/** Never used twice, so that a handle from before a crash finds nothing in the new worker. */
let nextId = 0;

export async function createLinear(
  queue: Queue,
  weights: Float32Array | Pick<PackedTensor, "bytes">,
  options: LinearOptions & { shape?: readonly number[] },
): Promise<Linear> {
  const { shape, bias, ...rest } = checkOptions(options);
  refuseOthers(rest);
  const id = nextId++;
  const matrix = ArrayBuffer.isView(weights) ? floatMatrix(weights, shape) : { data: packedTensor(weights) };
  const request = { id, ...matrix, bias: bias ? new Float32Array(floats(bias, "the bias")) : undefined };
  const { outputs, inputs } = await queue.call("createLinear", request);
  return {
    inputs,
    outputs,
    async forward(batch) {
      const data = floats(batch, "the batch");
      checkHeld((batch.length / inputs) * outputs, "the result");
      const answer = await queue.call("forward", { id, data });
      return new Float32Array(answer.data);
    },
    ...closing(queue, id),
  };
}

function floatMatrix(weights: unknown, shape: unknown): { data: ArrayBuffer; inputs: number } {
  const [outputs, inputs] = matrixShape(shape, "the layer");
  return { data: floats(weights, "the weights", outputs * inputs), inputs };
}

export async function createCompressor(queue: Queue, options: CompressorOptions): Promise<Compressor> {
  const { shape, bits = 1, zeroThreshold = false, ...rest } = checkOptions(options);
  refuseOthers(rest);
  if (![1, 2, 4, 8].includes(bits)) {
    throw fromArguments(() => invalid(`bits is ${bits}, but must be 1, 2, 4 or 8`));
  }
  const [rows, columns] = matrixShape(shape, "the matrix");
  const length = rows * columns;
  // A row takes three words at the least, however short it is.
  checkHeld(3 * rows, "the packed matrix");
  const id = nextId++;
  await queue.call("createCompressor", {
    id,
    bits,
    rows,
    columns,
    zeroThreshold: Boolean(zeroThreshold as unknown),
  });
  return {
    async compress(values) {
      const answer = await queue.call("compress", { id, data: floats(values, "the values", length) });
      return new Uint8Array(answer.data);
    },
    async decompress(packed) {
      const answer = await queue.call("decompress", { id, data: packedData(packed) });
      return new Float32Array(answer.data);
    },
    async residual() {
      const answer = await queue.call("residual", { id });
      return new Float32Array(answer.data);
    },
    ...closing(queue, id),
  };
}

function closing(queue: Queue, id: number): Pick<Linear, "close" | typeof Symbol.asyncDispose> {
  const close = async (): Promise<void> => {
    // An engine that is closed has freed everything.
    await queue.call("free", { id }).catch(() => undefined);
  };
  return { close, [ASYNC_DISPOSE]: close };
}

/** `what` names the matrix in errors. */
function matrixShape(shape: unknown, what: string): [rows: number, columns: number] {
  const extents = toShape(shape ?? []);
  const [rows = 0, columns = 0] = extents;
  if (extents.length !== 2 || !extents.every((extent) => Number.isInteger(extent) && extent > 0)) {
    throw invalid(`${what} needs a shape of two whole numbers above 0`);
  }
  checkHeld(rows * columns, what);
  return [rows, columns];
}

/** A checked copy for the worker. */
function floats(values: unknown, what: string, expected?: number): ArrayBuffer {
  if (!(values instanceof Float32Array)) throw invalid(`${what} must be a Float32Array`);
  if (expected !== undefined && values.length !== expected) {
    throw invalid(`the shape has ${expected} values, but ${what} have ${values.length}`);
  }
  checkHeld(values.length, what);
  return copied(values);
}
