// `harness.js MODULES parity FILE...` or `MODULES bench ONLY FILE` runs tests/harness in Chromium, with one thread
// and with two, and prints the results. The package's own loader starts the modules in MODULES, in place of its own.
// If there is only the threaded one, that also runs the cases with one thread.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";

import { launch } from "./browser.js";
import { root, serve } from "./server.js";

/** Runs in the page, which starts the workers of the pool as the package's caller does. */
function runInWorker(request) {
  return new Promise((resolve, reject) => {
    const start = (script, message) => {
      const worker = new Worker(script, { type: "module" });
      worker.onmessage = ({ data }) => {
        if (data.poolThread) start("/package/browser/pool.js", data.poolThread);
        else resolve(data);
      };
      worker.onerror = (event) => reject(new Error(event.message));
      worker.postMessage(message);
    };
    start("/harness-worker.js", request);
  });
}

const [modules, verb, ...paths] = process.argv.slice(2);
const only = verb === "bench" ? paths.shift() : undefined;
const hasSingle = existsSync(join(modules, "single"));
const server = await serve({
  ...(hasSingle && { "/package/wasm/single/": join(modules, "single") }),
  "/package/wasm/threads/": join(modules, "threads"),
  "/package/": join(root, "web/dist"),
  "/files/": dirname(paths[0]),
  "/": join(root, "tests/support"),
});
const browser = await launch();
try {
  const page = await browser.context.newPage();
  const rows = [];
  for (const threads of [1, 2]) {
    await page.goto(`${server.url}/blank`);
    const names = paths.map((path) => basename(path));
    const json = await page.evaluate(runInWorker, {
      verb,
      only,
      threads,
      pool: hasSingle ? threads : 2,
      names,
    });
    rows.push(...JSON.parse(json));
  }
  process.stdout.write(JSON.stringify(rows));
} finally {
  await browser.close();
  server.close();
}
