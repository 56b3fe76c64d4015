// Running out of WebAssembly memory. An allocation that fails is a trap, after which the module is lost.

import { type Failure, FewbitsError } from "../errors.js";
import type { Runtime } from "./load.js";

const MEBIBYTE = 1 << 20;
const PAGE_BYTES = 1 << 16;
/** What a new object must leave free, so that those before it can still be used. */
export const HEADROOM = 8 * MEBIBYTE;
/** More than a job asks for at once. */
const LARGEST_REQUEST = 512 * MEBIBYTE;

/** Fails unless buffers of all these sizes fit, in this order, with some small ones after them. */
export function checkRoom({ wasm }: Runtime, what: string, sizes: number[]): void {
  if (wasm.hasRoom(Float64Array.of(...sizes, MEBIBYTE))) return;
  const needed = Math.ceil(sizes.reduce((sum, size) => sum + size) / MEBIBYTE);
  throw new FewbitsError({
    code: "too-large",
    message:
      `${what} needs ${needed} MiB, and the engine is out of memory; ` +
      "close some layers or compressors, or spread them over several engines",
  });
}

/** A trap gives no reason. This tells a full memory from a fault, in a module that is given up anyway. */
export function exhaustionOf({ memory }: Runtime): Failure | undefined {
  try {
    memory.grow(LARGEST_REQUEST / PAGE_BYTES);
    return undefined;
  } catch {
    const used = Math.round(memory.buffer.byteLength / MEBIBYTE);
    const message = `the engine ran out of memory at ${used} MiB; use one thread, which may have more, or the command`;
    return { code: "too-large", message };
  }
}
