import type { Platform } from "../caller/platform.js";
import { toUrl } from "../io/url.js";
import type { FromWorker } from "../protocol/messages.js";
import { Scratch, sweep } from "./scratch.js";

const NOT_ISOLATED =
  "the page is not cross-origin isolated: serve it with Cross-Origin-Opener-Policy: same-origin and " +
  "Cross-Origin-Embedder-Policy: require-corp";

export const platform: Platform = {
  cores: () => navigator.hardwareConcurrency,
  obstacle() {
    if (!globalThis.crossOriginIsolated) return NOT_ISOLATED;
    return typeof SharedArrayBuffer === "undefined" ? "this browser has no SharedArrayBuffer" : undefined;
  },
  hub: () => ({}),
  showError(error) {
    reportError(error);
  },
  openStore: () => sweep().then(() => new Scratch()),
  // Only a request could tell, so a relative URL never goes before an id.
  exists: () => false,

  locate(place) {
    const url = toUrl(place);
    return url === undefined ? undefined : { url };
  },

  spawn(listeners) {
    const workers: Worker[] = [];
    const watch = (worker: Worker): Worker => {
      worker.onerror = (event) => {
        event.preventDefault();
        // A script that cannot be loaded gives an event without a message.
        listeners.onCrash(
          event.message || "its script did not load; on an isolated page it needs the isolation headers too",
        );
      };
      workers.push(worker);
      return worker;
    };
    // Bundlers only recognize a worker that is made in exactly this form.
    const worker = watch(new Worker(new URL("./worker.js", import.meta.url), { type: "module" }));
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      listeners.onMessage(data);
    };
    return {
      addPoolThread(start) {
        watch(new Worker(new URL("./pool.js", import.meta.url), { type: "module" })).postMessage(start);
      },
      post(message, transfer) {
        worker.postMessage(message, transfer);
      },
      terminate() {
        for (const worker of workers) worker.terminate();
      },
    };
  },
};
