// Sets llama.cpp up for the browser at hand, from the site's own files.

import { CacheManager, Wllama } from "@wllama/wllama";
import compatCode from "@wllama/wllama-compat/wasm/wllama.js?raw";
import compatUrl from "@wllama/wllama-compat/wasm/wllama.wasm?url";
import moduleUrl from "@wllama/wllama/esm/wasm/wllama.wasm?url";

/** The page gives it a file, so it stores nothing. Its own cache refuses to start without a private file system. */
const NO_CACHE = new CacheManager([
  {
    isSupported: () => true,
    read: () => Promise.resolve(null),
    write: () => Promise.resolve(),
    getSize: () => Promise.resolve(-1),
    list: () => Promise.resolve([]),
    delete: () => Promise.resolve(),
  },
]);

export function createLlama(): Wllama {
  const llama = new Wllama({ default: moduleUrl }, { suppressNativeLog: true, cacheManager: NO_CACHE });
  // Safari lacks 64-bit memory, and gets a slower build without. By default that would come from a CDN.
  const compat = { wasm: compatUrl, worker: { code: compatCode } };
  llama.setCompat(takesMemory(SHARED | WIDE) ? null : compat, "firefox_safari");
  return llama;
}

/** A sentence to show in place of the prompt, in a browser that can run neither build. */
export function whyCannotRun(): string | undefined {
  if (takesMemory(SHARED)) return undefined;
  return "This browser lacks WebAssembly's shared memory, which llama.cpp needs in a page. Download the file, and run it with llama.cpp.";
}

/** Flags of a memory in WebAssembly's binary format. A shared one also has that for a maximum. */
const SHARED = 0b011;
const WIDE = 0b100;

/** Tries a module that has nothing but a memory of one page. */
function takesMemory(flags: number): boolean {
  const header = [0, 97, 115, 109, 1, 0, 0, 0];
  return WebAssembly.validate(Uint8Array.of(...header, 5, 4, 1, flags, 1, 1));
}
