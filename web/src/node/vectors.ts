import { loadVectors } from "../vectors/load.js";
import type { Vectors, VectorsOptions, VectorsSource } from "../vectors/types.js";
import { surroundingsOf } from "./surroundings.js";

export { type ErrorCode, FewbitsError } from "../errors.js";
export type * from "../vectors/types.js";

const surroundings = surroundingsOf(new URL("../wasm/vectors/fewbits_bg.wasm", import.meta.url));

/** Reads the packed rows of a `fewbits` file into memory. It needs no worker. */
export function openVectors(source: VectorsSource, options: VectorsOptions = {}): Promise<Vectors> {
  return loadVectors(surroundings, source, options);
}
