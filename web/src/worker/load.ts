// Loads one of the two WebAssembly modules, and starts the threaded one's pool.

import * as single from "../wasm/single/fewbits.js";
import * as threaded from "../wasm/threads/fewbits.js";
import type { PoolStart } from "./pool.js";

/** The exports that the two modules share. */
export type Bindings = Pick<typeof single, "capabilities" | "Job" | "Opener" | "Plan" | "Recipe">;

export interface Runtime {
  wasm: Bindings;
  memory: WebAssembly.Memory;
}

interface PoolParts {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  builder: threaded.wbg_rayon_PoolBuilder;
}

/** Firefox collects a worker that nothing refers to, and the threads use the builder's channel. */
const alive: unknown[] = [];

/** `alarm` names the BroadcastChannel on which a pool thread reports its crash. */
export async function load(threads: number, alarm: string): Promise<Runtime> {
  if (threads === 1) return { wasm: single, memory: (await single.default()).memory };
  await threaded.default();
  const { module, memory, builder } = (await threaded.initThreadPool(threads)) as PoolParts;
  const start = { module, memory, receiver: builder.receiver(), alarm };
  alive.push(builder, await Promise.all(Array.from({ length: threads }, () => spawn(start))));
  builder.build();
  return { wasm: threaded, memory };
}

function spawn(start: PoolStart): Promise<Worker> {
  return new Promise((resolve, reject) => {
    const worker = new Worker(new URL("./pool.js", import.meta.url), { type: "module" });
    worker.onmessage = () => {
      resolve(worker);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error(event.message || "a pool thread's script did not load"));
    };
    worker.postMessage(start);
  });
}
