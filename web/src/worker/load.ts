// Loads one of the WebAssembly modules, and starts a threaded one's pool.

import type { PoolStart, Request } from "../protocol/messages.js";
import * as fullSingle from "../wasm/full-single/fewbits.js";
import * as fullThreaded from "../wasm/full-threads/fewbits.js";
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

/** Those of the two full modules, which also read ONNX. They are larger, and are fetched only when needed. */
export type RunningBindings = Pick<typeof fullSingle, "Calibration" | "evaluate" | "exercise" | "Sample">;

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

export async function load(loader: Loader, { threads, isFull }: Request<"start">): Promise<Runtime> {
  const bytes = await loader.readModule?.((isFull ? "full-" : "") + (threads === 1 ? "single" : "threads"));
  const given = bytes && { module_or_path: bytes };
  if (threads === 1) {
    const wasm = isFull ? fullSingle : single;
    const { memory } = await wasm.default(given);
    return { wasm, running: isFull ? fullSingle : undefined, memory };
  }

  const wasm = isFull ? fullThreaded : threaded;
  await wasm.default(given);
  // The xtask replaces the script behind this, so that it gives these parts and starts nothing.
  const { module, memory, builder } = (await wasm.initThreadPool(threads)) as PoolParts;
  const poolThread = { module, memory, receiver: builder.receiver(), isFull };
  for (let thread = 0; thread < threads; thread++) loader.send({ poolThread }, []);
  alive.push(builder);
  // Waits until every thread runs.
  builder.build();
  return { wasm, running: isFull ? fullThreaded : undefined, memory };
}
