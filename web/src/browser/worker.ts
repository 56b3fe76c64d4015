// The script of the engine's worker.

import { invalid } from "../errors.js";
import type { ToWorker } from "../protocol/messages.js";
import { serve } from "../worker/serve.js";
import { BlobFile } from "./blob.js";
import { heldFile } from "./held.js";
import { callersFile, privateFile } from "./output.js";

const receive = serve({
  send(message, transfer) {
    postMessage(message, { transfer });
  },
  openBlob: (name, blob) => new BlobFile(name, blob as Blob),
  list: () => Promise.reject(invalid("a browser has no paths")),
  async create(destination, { size }) {
    if ("heldBytes" in destination) return heldFile(destination, size);
    if ("folders" in destination) return privateFile(destination, size);
    return callersFile(destination as FileSystemFileHandle);
  },
});

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  receive(data);
};
