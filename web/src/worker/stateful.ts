// The objects that live in the worker between calls.

import { readHeader } from "../decode/header.js";
import { Parts } from "../decode/parts.js";
import { affineParts } from "../decode/schemes.js";
import { FewbitsError, invalid } from "../errors.js";
import { bufferFile } from "../io/readable.js";
import { checkHeld } from "../protocol/limits.js";
import type { Compressor, Linear } from "../wasm/single/fewbits.js";
import type { Handlers } from "./context.js";

const layers = new Map<number, Linear>();
const compressors = new Map<number, Compressor>();

export const statefulCalls: Handlers<
  "createLinear" | "forward" | "createCompressor" | "compress" | "decompress" | "residual" | "free"
> = {
  async createLinear({ wasm }, { id, data, inputs, bias }) {
    if (inputs !== undefined) {
      const weights = new Float32Array(data);
      layers.set(id, new wasm.Linear(weights, inputs, bias));
      return { outputs: weights.length / inputs, inputs };
    }
    const file = bufferFile("packed tensor", new Uint8Array(data));
    const { stored, records } = await readHeader(file);
    const record = records.get("values");
    if (record?.scheme !== "affine8" || record.shape.length !== 2) {
      throw invalid("packed weights must be an affine8 matrix");
    }
    const parts = new Parts(file, "values", record, stored);
    checkHeld(parts.count, "the layer");
    const { codes, scales, zeroPoints } = await affineParts(parts);
    layers.set(id, wasm.Linear.fromCodes(codes, scales, zeroPoints, parts.columns, bias));
    return { outputs: parts.rows, inputs: parts.columns };
  },

  createCompressor({ wasm }, { id, bits, rows, columns, zeroThreshold }) {
    compressors.set(id, new wasm.Compressor(bits, rows, columns, zeroThreshold));
    return null;
  },

  forward: (_, { id, data }) => dataOf(find(layers, id).forward(new Float32Array(data))),
  compress: (_, { id, data }) => dataOf(find(compressors, id).compress(new Float32Array(data))),
  decompress: (_, { id, data }) => dataOf(find(compressors, id).decompress(new Uint8Array(data))),
  residual: (_, { id }) => dataOf(find(compressors, id).residual()),

  free(_, { id }) {
    for (const objects of [layers, compressors]) {
      objects.get(id)?.free();
      objects.delete(id);
    }
    return null;
  },
};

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
