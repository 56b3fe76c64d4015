// The caller's handles on objects that live in the worker.

import { invalid } from "./errors.js";
import { checkHeld, copied, packedData, refuseOthers } from "./options.js";
import type { Compressor, CompressorOptions, Linear, LinearOptions, PackedTensor } from "./public.js";
import type { Queue } from "./queue.js";

/** Never used twice, so that a handle from before a crash finds nothing in the new worker. */
let nextId = 0;

export async function createLinear(
  queue: Queue,
  weights: Float32Array | Pick<PackedTensor, "bytes">,
  { shape, bias, ...rest }: LinearOptions & { shape?: readonly number[] },
): Promise<Linear> {
  refuseOthers(rest);
  const id = nextId++;
  const matrix = ArrayBuffer.isView(weights)
    ? { data: floats(weights, "the weights", count(shape, "the layer")), inputs: shape?.[1] }
    : { data: packedData(weights.bytes) };
  const request = { id, ...matrix, bias: bias && new Float32Array(floats(bias, "the bias")) };
  const [outputs, inputs] = await queue.call("createLinear", request);
  return {
    inputs,
    outputs,
    async forward(batch) {
      const data = floats(batch, "the batch");
      checkHeld((batch.length / inputs) * outputs, "the result");
      return new Float32Array((await queue.call("forward", { id, data })).data);
    },
    close: () => free(queue, id),
  };
}

export async function createCompressor(queue: Queue, options: CompressorOptions): Promise<Compressor> {
  const { shape, bits = 1, zeroThreshold = false, ...rest } = options;
  refuseOthers(rest);
  if (![1, 2, 4, 8].includes(bits)) throw invalid(`bits is ${bits}, but must be 1, 2, 4 or 8`);
  const [id, length] = [nextId++, count(shape, "the matrix")];
  // A row takes three words at the least, however short it is.
  checkHeld(3 * shape[0], "the packed matrix");
  await queue.call("createCompressor", { id, bits, rows: shape[0], columns: shape[1], zeroThreshold });
  return {
    async compress(values) {
      return new Uint8Array(
        (await queue.call("compress", { id, data: floats(values, "the values", length) })).data,
      );
    },
    async decompress(packed) {
      return new Float32Array((await queue.call("decompress", { id, data: packedData(packed) })).data);
    },
    async residual() {
      return new Float32Array((await queue.call("residual", { id })).data);
    },
    close: () => free(queue, id),
  };
}

/** An engine that is closed has freed everything. */
async function free(queue: Queue, id: number): Promise<void> {
  await queue.call("free", { id }).catch(() => undefined);
}

function count(shape: readonly number[] | undefined, what: string): number {
  if (shape?.length !== 2 || !shape.every((extent) => Number.isInteger(extent) && extent > 0)) {
    throw invalid(`${what} needs a shape of two whole numbers above 0`);
  }
  const product = shape.reduce((rows, columns) => rows * columns);
  checkHeld(product, what);
  return product;
}

function floats(values: unknown, what: string, expected?: number): ArrayBuffer {
  if (!(values instanceof Float32Array)) throw invalid(`${what} must be a Float32Array`);
  if (values.length !== (expected ?? values.length)) {
    throw invalid(`the shape has ${String(expected)} values, but ${what} have ${values.length}`);
  }
  checkHeld(values.length, what);
  return copied(values);
}
