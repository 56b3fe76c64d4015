// One thread of rayon's pool.

import type { PoolStart } from "../protocol/messages.js";
import { initSync, wbg_rayon_start_worker } from "../wasm/threads/fewbits.js";

/** Never returns. */
export function joinPool({ module, memory, receiver }: PoolStart): void {
  initSync({ module, memory });
  wbg_rayon_start_worker(receiver);
}
