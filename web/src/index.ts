import { platform } from "./browser/platform.js";
import { startEngine } from "./caller/engine.js";
import type { Engine, EngineOptions } from "./types/engine.js";

export * from "./public.js";

/** Starts the workers. Only the WebAssembly module that they use is fetched. */
export function createEngine(options: EngineOptions = {}): Promise<Engine> {
  return startEngine(platform, options);
}
