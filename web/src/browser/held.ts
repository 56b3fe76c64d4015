// An output in memory, for a browser that gives the page no storage.

import { FewbitsError, messageOf } from "../errors.js";
import type { FileOutput } from "../io/output.js";
import type { InMemory } from "../protocol/messages.js";

/** For all results of an engine together. No browser tells how much a tab may take before it is ended. */
const MAX_HELD_BYTES = 2e9;

/** Small buffers need no long run of free addresses, and can be let go one by one. */
const PAGE_BYTES = 16 << 20;

export function heldFile(destination: InMemory, size: number): FileOutput {
  const pages = allocate(destination, size);
  return {
    write(_, offset, bytes) {
      for (let done = 0; done < bytes.length;) {
        const start = (offset + done) % PAGE_BYTES;
        const piece = bytes.subarray(done, done + PAGE_BYTES - start);
        const page = pages[Math.floor((offset + done) / PAGE_BYTES)];
        if (!page) throw new RangeError(`byte ${offset + done} is past its end`);
        page.set(piece, start);
        done += piece.length;
      }
    },
    async commit() {
      // A Blob copies its bytes, so each page is let go before the next is copied.
      const parts = [];
      for (let page; (page = pages.shift());) parts.push(new Blob([page]));
      const file = new Blob(parts);
      // A Blob for which the browser had no room only fails when it is read.
      await file.slice(-1).arrayBuffer();
      return file;
    },
    abandon() {
      pages.length = 0;
    },
  };
}

/** All at once, so that a lack of memory shows before the work. */
function allocate({ heldBytes, obstacle }: InMemory, size: number): Uint8Array<ArrayBuffer>[] {
  const refusal = (cause: string, firstWayOut = "choose a smaller scheme"): FewbitsError =>
    new FewbitsError({
      code: "write-failed",
      message:
        `the result has ${megabytes(size)}, and ${cause}. It must stay in memory, because this browser gives the ` +
        `page no storage (${obstacle}), as in a private window; ${firstWayOut}, or use an ordinary window or the command`,
    });
  const limit = `the limit is ${megabytes(MAX_HELD_BYTES)}`;
  if (size > MAX_HELD_BYTES) throw refusal(limit);
  if (heldBytes + size > MAX_HELD_BYTES) {
    throw refusal(`${limit}, of which earlier results take ${megabytes(heldBytes)}`, "remove some of those");
  }
  try {
    return Array.from(
      { length: Math.ceil(size / PAGE_BYTES) },
      (_, index) => new Uint8Array(Math.min(PAGE_BYTES, size - index * PAGE_BYTES)),
    );
  } catch (error) {
    throw refusal(`there is no room for it (${messageOf(error)})`);
  }
}

function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 1e6)} MB`;
}
