// Loads one of the two WebAssembly modules, and starts the threaded one's pool.

import type { PoolStart } from "../protocol/messages.js";
import * as single from "../wasm/single/fewbits.js";
import * as threaded from "../wasm/threads/fewbits.js";

/** The exports that the two modules share. */
export type Bindings = Pick<
  typeof single,
  | "capabilities"
  | "checkDequantizedName"
  | "Compressor"
  | "hasRoom"
  | "Linear"
  | "looksInto"
  | "Model"
  | "Opener"
  | "parseLink"
  | "Plan"
  | "Recipe"
>;

export interface Runtime {
  wasm: Bindings;
  memory: WebAssembly.Memory;
}

export interface Loader {
  /** A module's bytes, where its glue cannot fetch them. */
  readModule?(name: "single" | "threads"): Promise<Uint8Array<ArrayBuffer>>;
  /** The caller's thread starts the pool: it hears of a crash while this one is blocked, and Firefox can hang on nested workers. */
  send(message: { poolThread: PoolStart }, transfer: []): void;
}

interface PoolParts {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  builder: threaded.wbg_rayon_PoolBuilder;
}

/** The threads use the builder's channel, which would be freed with it. */
const alive: unknown[] = [];

export async function load(loader: Loader, threads: number): Promise<Runtime> {
  const bytes = await loader.readModule?.(threads === 1 ? "single" : "threads");
  const given = bytes && { module_or_path: bytes };
  if (threads === 1) {
    const { memory } = await single.default(given);
    return { wasm: single, memory };
  }

  await threaded.default(given);
  // The xtask replaces the script behind this, so that it gives these parts and starts nothing.
  const { module, memory, builder } = (await threaded.initThreadPool(threads)) as PoolParts;
  const poolThread = { module, memory, receiver: builder.receiver() };
  for (let thread = 0; thread < threads; thread++) loader.send({ poolThread }, []);
  alive.push(builder);
  // Waits until every thread runs.
  builder.build();
  return { wasm: threaded, memory };
}
