// One thread of rayon's pool.

import type { PoolStart } from "../protocol/messages.js";
import * as running from "../wasm/running-threads/fewbits.js";
import * as threaded from "../wasm/threads/fewbits.js";

/** Never returns. */
export function joinPool({ module, memory, receiver, runsModels }: PoolStart): void {
  const glue = runsModels ? running : threaded;
  glue.initSync({ module, memory });
  glue.wbg_rayon_start_worker(receiver);
}
