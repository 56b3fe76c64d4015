import { readFile } from "node:fs/promises";

import type { OpenOptions, Weights, WeightsSource } from "../decode/types.js";
import { type Surroundings, openWeights } from "../decode/weights.js";
import { DiskFile } from "./files.js";
import { locate } from "./locate.js";

export type * from "../decode/types.js";
export { type ErrorCode, FewbitsError } from "../errors.js";

const surroundings: Surroundings = {
  readModule: () => readFile(new URL("../wasm/decoders/fewbits_bg.wasm", import.meta.url)),
  locate(place) {
    const entry = locate(place);
    if (!entry) return undefined;
    return "url" in entry ? entry.url : DiskFile.at(entry.path);
  },
};

/** Reads the header of a `fewbits` file. It needs no worker. */
export function open(source: WeightsSource, options: OpenOptions = {}): Promise<Weights> {
  return openWeights(surroundings, source, options);
}
