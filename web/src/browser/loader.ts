import type { Loader } from "../worker/load.js";

export const loader: Loader = {
  spawn(start) {
    return new Promise((resolve, reject) => {
      const worker = new Worker(new URL("./pool.js", import.meta.url), { type: "module" });
      worker.onmessage = () => {
        resolve(worker);
      };
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message || "a pool thread's script did not load"));
      };
      worker.postMessage(start);
    });
  },
};
