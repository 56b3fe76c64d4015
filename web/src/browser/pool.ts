// The script of a pool thread.

import { type PoolStart, joinPool } from "../worker/pool.js";

onmessage = ({ data }: MessageEvent<PoolStart>) => {
  joinPool(data, () => {
    postMessage("ready");
  });
};
