export { createEngine } from "./engine.js";
export { type ErrorCode, FewbitsError } from "./errors.js";
export type * from "./types.js";
