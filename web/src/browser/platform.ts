import { type Platform, openAlarm } from "../platform.js";
import type { FromWorker } from "../protocol.js";
import { toUrl } from "./locate.js";
import { Scratch, sweep } from "./scratch.js";

const NOT_ISOLATED =
  "the page is not cross-origin isolated: serve it with Cross-Origin-Opener-Policy: same-origin and " +
  "Cross-Origin-Embedder-Policy: require-corp";

export const platform: Platform = {
  cores: () => navigator.hardwareConcurrency,
  obstacle: () => (globalThis.crossOriginIsolated ? undefined : NOT_ISOLATED),
  hub: () => ({}),
  openStore: () => sweep().then(() => new Scratch()),

  locate(place, mayBeId) {
    const url = mayBeId ? undefined : toUrl(place);
    return url === undefined ? undefined : { url };
  },

  spawn(listeners) {
    // Bundlers only recognize a worker that is made in exactly this form.
    const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    const alarm = openAlarm(listeners);
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      listeners.onMessage(data);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      // A script that cannot be loaded gives an event without a message.
      listeners.onCrash(
        event.message || "its script did not load; on an isolated page it needs the isolation headers too",
      );
    };
    return {
      alarm: alarm.name,
      post(message, transfer) {
        worker.postMessage(message, transfer);
      },
      terminate() {
        worker.terminate();
        alarm.close();
      },
    };
  },
};
