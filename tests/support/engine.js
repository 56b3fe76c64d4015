// The npm package in a page, loaded without a bundler.
import { join } from "node:path";

import { root, serve } from "./server.js";

/** A page with these globals: `engine`, `files`, and a few helpers. `prepare` gets it before it loads. */
export async function openEngineIn(t, browser, { files = [], threads = 2, prepare, ...serving } = {}) {
  const server = await serve({ "/": join(root, "web/dist") }, serving);
  const page = await browser.context.newPage();
  t.after(() => page.close().then(server.close));
  await prepare?.(page);
  await page.goto(`${server.url}/blank`);
  await page.setContent('<input type="file" multiple>');
  await page.setInputFiles("input", files);
  await page.evaluate(async (threads) => {
    const { createEngine, FewbitsError } = await import("/index.js");
    const list = async (folder) => {
      const entries = await Array.fromAsync(folder.values());
      return (
        await Promise.all(entries.map((entry) => (entry.kind === "file" ? entry.name : list(entry))))
      ).flat();
    };
    Object.assign(window, {
      createEngine,
      engine: await createEngine({ threads }),
      files: [...document.querySelector("input").files],
      hash: async (blob) => {
        const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()));
        return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
      },
      outcome: (promise) =>
        promise.then(
          () => "resolved",
          (error) => (error instanceof FewbitsError ? error.code : error.name),
        ),
      stored: async () => list(await navigator.storage.getDirectory()),
    });
  }, threads);
  return { page, server };
}
