// What both entries export, besides `createEngine`.

export { type ErrorCode, FewbitsError } from "./errors.js";
export type * from "./types/engine.js";
export type * from "./types/options.js";
export type * from "./types/progress.js";
export type * from "./types/results.js";
