// The script of a pool thread.

import { parentPort, workerData } from "node:worker_threads";

import { type PoolStart, joinPool } from "../worker/pool.js";

joinPool(workerData as PoolStart, () => parentPort?.postMessage("ready"));
