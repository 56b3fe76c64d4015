// One thread of rayon's pool.

import { messageOf } from "../errors.js";
import { initSync, wbg_rayon_start_worker } from "../wasm/threads/fewbits.js";

export interface PoolStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  receiver: number;
  alarm: string;
}

export function joinPool({ module, memory, receiver, alarm }: PoolStart, onReady: () => void): void {
  initSync({ module, memory });
  onReady();
  try {
    wbg_rayon_start_worker(receiver);
  } catch (error) {
    // The engine's worker waits for this thread for ever, so only the caller's thread can end it.
    new BroadcastChannel(alarm).postMessage(messageOf(error));
  }
}
