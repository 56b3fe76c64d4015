import { startEngine } from "../caller/engine.js";
import type { Engine, EngineOptions } from "../types/engine.js";
import { platform } from "./platform.js";

export * from "../public.js";

/** Starts the workers. They keep the process alive only during a call. */
export function createEngine(options: EngineOptions = {}): Promise<Engine> {
  return startEngine(platform, options);
}
