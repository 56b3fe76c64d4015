// The script of the engine's worker.

import { readFile } from "node:fs/promises";
import { parentPort } from "node:worker_threads";

import { readFailed } from "../errors.js";
import type { ToWorker } from "../protocol.js";
import { serve } from "../worker/serve.js";
import { list } from "./files.js";
import type { Asking, Lending, Lent } from "./lending.js";
import { createDraft } from "./output.js";

let onLent: ((bytes: Lending["lends"]) => void) | undefined;

const receive = serve({
  readModule: (name) => readFile(new URL(`../wasm/${name}/fewbits_bg.wasm`, import.meta.url)),
  send: (message, transfer) => parentPort?.postMessage(message, transfer),
  list,
  create: (destination, plan, input) =>
    createDraft(destination as { draft: string; target: string }, plan, input),
  openBlob(name, blob) {
    const { index, size } = blob as Lent;
    const read = async (offset: number, target: Uint8Array): Promise<void> => {
      parentPort?.postMessage({ asks: [index, offset, offset + target.length] } satisfies Asking);
      const bytes = await new Promise<Lending["lends"]>((resolve) => (onLent = resolve));
      if (typeof bytes === "string") throw readFailed(name, bytes);
      if (bytes.byteLength !== target.length) throw readFailed(name, "it ended early");
      target.set(new Uint8Array(bytes));
    };
    return { name, size, read };
  },
});

parentPort?.on("message", (message: ToWorker | Lending) => {
  if (typeof message === "object" && "lends" in message) onLent?.(message.lends);
  else receive(message);
});
