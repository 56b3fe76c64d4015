import { toUrl } from "../io/url.js";
import type { OpenOptions, Weights, WeightsSource } from "./types.js";
import { openWeights } from "./weights.js";

export { type ErrorCode, FewbitsError } from "../errors.js";
export type * from "./types.js";

/** Reads the header of a `fewbits` file. It needs no worker and no isolation. */
export function open(source: WeightsSource, options: OpenOptions = {}): Promise<Weights> {
  return openWeights({ locate: toUrl }, source, options);
}
