// The script of the engine's worker.

import { readFile } from "node:fs/promises";
import { parentPort } from "node:worker_threads";

import { readFailed } from "../errors.js";
import type { Readable } from "../io/readable.js";
import type { DraftPath, ToWorker } from "../protocol/messages.js";
import { serve } from "../worker/serve.js";
import { findCached } from "./cache.js";
import { list } from "./folders.js";
import type { Asking, Lending, Lent } from "./lending.js";
import { createDraft } from "./output.js";

/** Takes the answer to the last `Asking`. A job reads one piece at a time, so there is never another. */
let onLent: ((bytes: Lending["lends"]) => void) | undefined;

function lentFile(name: string, { index, size }: Lent): Readable {
  const read = async (offset: number, target: Uint8Array): Promise<void> => {
    parentPort?.postMessage({ asks: { index, start: offset, end: offset + target.length } } satisfies Asking);
    const bytes = await new Promise<Lending["lends"]>((resolve) => {
      onLent = resolve;
    });
    if (typeof bytes === "string") throw readFailed(name, bytes);
    if (bytes.byteLength !== target.length) throw readFailed(name, "it ended early");
    target.set(new Uint8Array(bytes));
  };
  // Node refuses to read a Blob whose file has changed.
  const check = (): Promise<void> => read(0, new Uint8Array(Math.min(size, 1)));
  return { name, size, read, watch: () => check };
}

const receive = serve({
  readModule: (folder) => readFile(new URL(`../wasm/${folder}/fewbits_bg.wasm`, import.meta.url)),
  send: (message, transfer) => parentPort?.postMessage(message, transfer),
  list,
  findCached,
  create: (destination, target, sources) => createDraft(destination as DraftPath, target, sources),
  openBlob: (name, blob) => lentFile(name, blob as Lent),
});

parentPort?.on("message", (message: ToWorker | Lending) => {
  if (typeof message === "object" && "lends" in message) onLent?.(message.lends);
  else receive(message);
});
