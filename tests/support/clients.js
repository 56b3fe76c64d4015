// The package in Node and in each browser, behind one interface.
import { join } from "node:path";

import { createEngine } from "fewbits";

import { BROWSERS, launch } from "./browser.js";
import { root, serve } from "./server.js";

/** Each name, with the options of its tests. */
export const CLIENTS = [["Node", {}], ...BROWSERS];

/**
 * Gives the output's SHA-256 or the error's code and message, and every `waiting` that the progress went through. With
 * `givesUp`, it cancels at the first wait. It runs in a page too.
 */
async function quantize([source, { givesUp, ...options } = {}], engine = globalThis.engine) {
  const controller = new AbortController();
  const waits = [];
  const onProgress = ({ waiting = null }) => {
    if (waiting || waits.at(-1)) waits.push(waiting);
    if (waiting && givesUp) controller.abort({ code: "cancelled", message: waiting.reason });
  };
  try {
    const { file } = await engine.quantizeModel(source, {
      ...options,
      onProgress,
      signal: controller.signal,
    });
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    return { outcome: Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join(""), waits };
  } catch (error) {
    return { outcome: `${error.code}: ${error.message}`, waits };
  }
}

async function inNode() {
  const engine = await createEngine();
  return { watch: (...call) => quantize(call, engine), close: () => engine.close() };
}

async function inBrowser(name) {
  const browser = await launch(name);
  const server = await serve({ "/": join(root, "web/dist") });
  const page = await browser.context.newPage();
  await page.goto(`${server.url}/blank`);
  await page.evaluate(
    async () => void (globalThis.engine = await (await import("/index.js")).createEngine()),
  );
  const close = () => browser.close().then(server.close);
  return { page, watch: (...call) => page.evaluate(quantize, call), close };
}

/** `watch` gives what `quantize` does, and `run` the outcome alone. */
export async function startClient(name) {
  const client = await (name === "Node" ? inNode() : inBrowser(name));
  return { ...client, run: async (...call) => (await client.watch(...call)).outcome };
}
