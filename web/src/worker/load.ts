// Loads one of the two WebAssembly modules, and starts the threaded one's pool.

import * as single from "../wasm/single/fewbits.js";
import * as threaded from "../wasm/threads/fewbits.js";
import type { PoolStart } from "./pool.js";

/** The exports that the two modules share. */
export type Bindings = Pick<
  typeof single,
  "capabilities" | "Compressor" | "Linear" | "Opener" | "Plan" | "Recipe"
>;

export interface Runtime {
  wasm: Bindings;
  memory: WebAssembly.Memory;
}

export interface Loader {
  /** A module's bytes, where its glue cannot fetch them. */
  readModule?(name: "single" | "threads"): Promise<Uint8Array<ArrayBuffer>>;
  /** Starts a thread of the pool, and gives its worker once that is ready. */
  spawn(start: PoolStart): Promise<unknown>;
}

interface PoolParts {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  builder: threaded.wbg_rayon_PoolBuilder;
}

/** Firefox collects a worker that nothing refers to, and the threads use the builder's channel. */
const alive: unknown[] = [];

/** `alarm` names the BroadcastChannel on which a pool thread reports its crash. */
export async function load(loader: Loader, threads: number, alarm: string): Promise<Runtime> {
  const bytes = await loader.readModule?.(threads === 1 ? "single" : "threads");
  const given = bytes && { module_or_path: bytes };
  if (threads === 1) return { wasm: single, memory: (await single.default(given)).memory };
  await threaded.default(given);
  const { module, memory, builder } = (await threaded.initThreadPool(threads)) as PoolParts;
  const start = { module, memory, receiver: builder.receiver(), alarm };
  alive.push(builder, await Promise.all(Array.from({ length: threads }, () => loader.spawn(start))));
  builder.build();
  return { wasm: threaded, memory };
}
