// The objects that live in the worker between calls.

import { readHeader } from "../decode/header.js";
import { Parts } from "../decode/parts.js";
import { affineParts } from "../decode/schemes.js";
import { FewbitsError, invalid } from "../errors.js";
import { bufferFile } from "../io/readable.js";
import { checkHeld } from "../protocol/limits.js";
import type { StatefulCalls } from "../protocol/messages.js";
import type { Compressor, Linear } from "../wasm/single/fewbits.js";
import type { Handlers } from "./context.js";
import { HEADROOM, checkRoom } from "./memory.js";

const FLOAT_BYTES = 4;

interface Held<T> {
  object: T;
  rows: number;
  columns: number;
}

const layers = new Map<number, Held<Linear>>();
const compressors = new Map<number, Held<Compressor> & { packedBytes: number }>();

/** Each lists the buffers that it will need, starting with the copies of its arguments, before it enters the module. */
export const statefulCalls: Handlers<keyof StatefulCalls> = {
  async createLinear(context, { id, data, inputs, bias }) {
    const { Linear } = context.wasm;
    const biasBytes = bias?.byteLength ?? 0;
    if (inputs !== undefined) {
      const weights = new Float32Array(data);
      const outputs = weights.length / inputs;
      checkRoom(context, "the layer", [weights.byteLength, biasBytes, ...layerBuffers(outputs, inputs)]);
      layers.set(id, { object: new Linear(weights, inputs, bias), rows: outputs, columns: inputs });
      return { outputs, inputs };
    }
    const parts = await affineMatrix(data);
    const { rows, columns } = parts;
    const { codes, scales, zeroPoints } = await affineParts(parts);
    checkRoom(context, "the layer", [scales.byteLength, rows, biasBytes, ...layerBuffers(rows, columns)]);
    layers.set(id, { object: Linear.fromCodes(codes, scales, zeroPoints, columns, bias), rows, columns });
    return { outputs: rows, inputs: columns };
  },

  forward(context, { id, data }) {
    const { object, rows: outputs, columns: inputs } = find(layers, id);
    const batch = new Float32Array(data);
    const rows = Math.floor(batch.length / inputs);
    const quantized = [padded(rows, inputs), FLOAT_BYTES * rows];
    checkRoom(context, "the batch", [batch.byteLength, FLOAT_BYTES * rows * outputs, ...quantized]);
    return dataOf(object.forward(batch));
  },

  createCompressor(context, { id, bits, rows, columns, zeroThreshold }) {
    // A row has two floats, and its codes in whole words.
    const packedBytes = FLOAT_BYTES * rows * (2 + Math.ceil((columns * bits) / 32));
    checkRoom(context, "the compressor", [FLOAT_BYTES * rows * columns, packedBytes, HEADROOM]);
    const object = new context.wasm.Compressor(bits, rows, columns, zeroThreshold);
    compressors.set(id, { object, rows, columns, packedBytes });
    return null;
  },

  compress(context, { id, data }) {
    const { object, packedBytes } = find(compressors, id);
    checkRoom(context, "compressing", [data.byteLength, packedBytes]);
    return dataOf(object.compress(new Float32Array(data)));
  },

  decompress(context, { id, data }) {
    const { object, rows, columns } = find(compressors, id);
    checkRoom(context, "decompressing", [data.byteLength, FLOAT_BYTES * rows * columns]);
    return dataOf(object.decompress(new Uint8Array(data)));
  },

  residual(context, { id }) {
    const { object, rows, columns } = find(compressors, id);
    checkRoom(context, "a copy of the residual", [FLOAT_BYTES * rows * columns]);
    return dataOf(object.residual());
  },

  free(_, { id }) {
    for (const objects of [layers, compressors]) {
      objects.get(id)?.object.free();
      objects.delete(id);
    }
    return null;
  },
};

async function affineMatrix(data: ArrayBuffer): Promise<Parts> {
  const file = bufferFile("packed tensor", new Uint8Array(data));
  const { stored, records } = await readHeader(file);
  const record = records.get("values");
  if (record?.scheme !== "affine8" || record.shape.length !== 2) {
    throw invalid("packed weights must be an affine8 matrix");
  }
  const parts = new Parts(file, "values", record, stored);
  checkHeld(parts.count, "the layer");
  return parts;
}

/** The codes and each row's grid, first as they come and then as the layer keeps them, with its bias. */
function layerBuffers(outputs: number, inputs: number): number[] {
  const grids = 2 * FLOAT_BYTES * outputs;
  return [grids, outputs * inputs, padded(outputs, inputs), grids, FLOAT_BYTES * outputs, HEADROOM];
}

/** No less than a matrix of bytes takes once it is packed into tiles. */
function padded(rows: number, columns: number): number {
  return (rows + 16) * (columns + 8);
}

function find<T>(objects: Map<number, T>, id: number): T {
  const found = objects.get(id);
  if (found) return found;
  throw new FewbitsError({
    code: "closed",
    message: "this object is closed, or was lost when its worker crashed",
  });
}

/** The glue has copied the array out of the module's memory. */
function dataOf({ buffer }: ArrayBufferView): { data: ArrayBuffer } {
  return { data: buffer as ArrayBuffer };
}
