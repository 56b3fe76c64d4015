import { toUrl } from "../io/url.js";
import { loadVectors } from "./load.js";
import type { Vectors, VectorsOptions, VectorsSource } from "./types.js";

export { type ErrorCode, FewbitsError } from "../errors.js";
export type * from "./types.js";

/** Reads the packed rows of a `fewbits` file into memory. It needs no worker and no isolation. */
export function openVectors(source: VectorsSource, options: VectorsOptions = {}): Promise<Vectors> {
  return loadVectors({ locate: toUrl }, source, options);
}
