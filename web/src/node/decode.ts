import type { OpenOptions, Weights, WeightsSource } from "../decode/types.js";
import { openWeights } from "../decode/weights.js";
import { surroundingsOf } from "./surroundings.js";

export type * from "../decode/types.js";
export { type ErrorCode, FewbitsError } from "../errors.js";

const surroundings = surroundingsOf(new URL("../wasm/decoders/fewbits_bg.wasm", import.meta.url));

/** Reads the header of a `fewbits` file. It needs no worker. */
export function open(source: WeightsSource, options: OpenOptions = {}): Promise<Weights> {
  return openWeights(surroundings, source, options);
}
