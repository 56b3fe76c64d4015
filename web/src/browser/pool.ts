// The script of a pool thread.

import type { PoolStart } from "../protocol/messages.js";
import { joinPool } from "../worker/pool.js";

onmessage = ({ data }: MessageEvent<PoolStart>) => {
  joinPool(data);
};
