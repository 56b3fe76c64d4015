import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import process from "node:process";
import { inspect } from "node:util";
import { Worker } from "node:worker_threads";

import type { Platform } from "../caller/platform.js";
import { messageOf } from "../errors.js";
import type { FromWorker, PoolStart, Reading } from "../protocol/messages.js";
import { hubOfEnvironment } from "./environment.js";
import type { Asking, Lending, Lent } from "./lending.js";
import { locate } from "./locate.js";
import { DiskStore } from "./store.js";

export const platform: Platform = {
  cores: availableParallelism,
  obstacle: () => undefined,
  hub: hubOfEnvironment,
  showError(error) {
    process.emitWarning("onProgress has thrown, and the call goes on", {
      type: "FewbitsWarning",
      detail: inspect(error),
    });
  },
  openStore: () => Promise.resolve(new DiskStore()),
  locate,
  exists: existsSync,

  spawn(listeners) {
    const workers: Worker[] = [];
    const startWorker = (script: string, workerData?: PoolStart): Worker => {
      // The caller's own flags, such as --input-type, can keep a worker from starting.
      const worker = new Worker(new URL(script, import.meta.url), { execArgv: [], workerData });
      worker.on("error", (error) => {
        listeners.onCrash(messageOf(error));
      });
      worker.on("exit", (status) => {
        listeners.onCrash(`it ended with status ${status}`);
      });
      workers.push(worker);
      return worker;
    };
    const worker = startWorker("./worker.js");
    /** Those of the call under way. */
    let blobs: Blob[] = [];
    const lend = async ({ index, start, end }: Asking["asks"]): Promise<void> => {
      const lends = await readBlob(blobs[index], start, end);
      const transfer = typeof lends === "string" ? [] : [lends];
      worker.postMessage({ lends } satisfies Lending, transfer);
    };
    worker.on("message", (message: FromWorker | Asking) => {
      if ("asks" in message) void lend(message.asks);
      else listeners.onMessage(message);
    });
    return {
      addPoolThread(start) {
        startWorker("./pool.js", start).unref();
      },
      post(message, transfer) {
        if (message === "cancel") {
          worker.postMessage(message);
          return;
        }
        blobs = (message.request as Partial<Reading>).blobs ?? [];
        const lent = blobs.map(({ size }, index): Lent => ({ index, size }));
        worker.postMessage({ ...message, request: { ...message.request, blobs: lent } }, transfer);
      },
      setBusy(busy) {
        if (busy) worker.ref();
        else worker.unref();
      },
      terminate() {
        for (const worker of workers) void worker.terminate();
      },
    };
  },
};

async function readBlob(blob: Blob | undefined, start: number, end: number): Promise<Lending["lends"]> {
  if (!blob) return "its call has ended";
  return blob.slice(start, end).arrayBuffer().catch(messageOf);
}
