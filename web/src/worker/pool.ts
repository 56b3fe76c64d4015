// One thread of rayon's pool.

import { messageOf } from "../errors.js";
import { initSync, wbg_rayon_start_worker } from "../wasm/threads/fewbits.js";

export interface PoolStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  receiver: number;
  alarm: string;
}

onmessage = ({ data: { module, memory, receiver, alarm } }: MessageEvent<PoolStart>) => {
  initSync({ module, memory });
  postMessage("ready");
  try {
    wbg_rayon_start_worker(receiver);
  } catch (error) {
    // The engine's worker waits for this thread for ever, so only the page can end it.
    new BroadcastChannel(alarm).postMessage(messageOf(error));
  }
};
