// The script of a pool thread.

import { workerData } from "node:worker_threads";

import type { PoolStart } from "../protocol/messages.js";
import { joinPool } from "../worker/pool.js";

joinPool(workerData as PoolStart);
