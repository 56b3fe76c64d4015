// Loads one of the WebAssembly modules, and starts a threaded one's pool.

import type { PoolStart, Request } from "../protocol/messages.js";
import * as runningSingle from "../wasm/running-single/fewbits.js";
import * as runningThreaded from "../wasm/running-threads/fewbits.js";
import * as single from "../wasm/single/fewbits.js";
import * as threaded from "../wasm/threads/fewbits.js";

/** The exports that all modules share. */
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

/** Those of the two that can run a model. They are larger, and are fetched only for that. */
export type RunningBindings = Pick<typeof runningSingle, "Calibration" | "evaluate" | "exercise" | "Sample">;

export interface Runtime {
  wasm: Bindings;
  running: RunningBindings | undefined;
  memory: WebAssembly.Memory;
}

export interface Loader {
  /** A module's bytes, where its glue cannot fetch them. */
  readModule?(folder: string): Promise<Uint8Array<ArrayBuffer>>;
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

export async function load(loader: Loader, { threads, runsModels }: Request<"start">): Promise<Runtime> {
  const bytes = await loader.readModule?.(
    (runsModels ? "running-" : "") + (threads === 1 ? "single" : "threads"),
  );
  const given = bytes && { module_or_path: bytes };
  if (threads === 1) {
    const wasm = runsModels ? runningSingle : single;
    const { memory } = await wasm.default(given);
    return { wasm, running: runsModels ? runningSingle : undefined, memory };
  }

  const wasm = runsModels ? runningThreaded : threaded;
  await wasm.default(given);
  // The xtask replaces the script behind this, so that it gives these parts and starts nothing.
  const { module, memory, builder } = (await wasm.initThreadPool(threads)) as PoolParts;
  const poolThread = { module, memory, receiver: builder.receiver(), runsModels };
  for (let thread = 0; thread < threads; thread++) loader.send({ poolThread }, []);
  alive.push(builder);
  // Waits until every thread runs.
  builder.build();
  return { wasm, running: runsModels ? runningThreaded : undefined, memory };
}
