import type { Readable } from "./readable.js";

/** The files among which a model is to be found. */
export interface Listing {
  files: Readable[];
  /** The place in `files` of the one that is the model, whatever its name. */
  chosen?: number | undefined;
  /** The path or the id that the model is named after. */
  folder?: string | undefined;
  id?: string | undefined;
  /** Where to keep headers and configs for later calls, if the files cannot change. */
  headers?: Map<string, Uint8Array>;
}
