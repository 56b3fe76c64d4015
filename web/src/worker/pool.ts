// One thread of rayon's pool.

import type { PoolStart } from "../protocol/messages.js";
import * as full from "../wasm/full-threads/fewbits.js";
import * as threaded from "../wasm/threads/fewbits.js";

/** Never returns. */
export function joinPool({ module, memory, receiver, isFull }: PoolStart): void {
  const glue = isFull ? full : threaded;
  glue.initSync({ module, memory });
  glue.wbg_rayon_start_worker(receiver);
}
