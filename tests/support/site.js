// Drives the built site as a person would.
import assert from "node:assert/strict";
import { readdirSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { filesIn, sha256 } from "./models.js";
import { root, serve } from "./server.js";

/**
 * Opens the site under a sub-path, with two threads asked for, and fails the test on any uncaught error. `host` is
 * "isolated", "plain", where the service worker must supply the headers, or "bare", where that is missing too.
 */
export async function openSite(test, browser, { host = "isolated", prepare, edit = {} } = {}) {
  if (host === "bare") edit = { "/some/path/service-worker.js": () => null };
  const server = await serve(
    { "/some/path/": join(root, "dist/site") },
    { isolated: host === "isolated", edit },
  );
  const page = Object.assign(await browser.context.newPage(), { server, downloads: browser.downloads });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  test.after(async () => {
    // Every test has an origin of its own, and what they keep would add up to the browser's quota.
    await page.evaluate(async () => {
      // A private window may have neither.
      const folder = await navigator.storage?.getDirectory().catch(() => undefined);
      await folder?.removeEntry("fewbits", { recursive: true }).catch(() => undefined);
      await (await navigator.serviceWorker?.getRegistration())?.unregister();
    });
    await page.close();
    server.close();
    assert.deepEqual(errors, []);
  });
  await prepare?.(page);
  await page.goto(`${server.url}/some/path/?threads=2`, { waitUntil: "commit" });
  await page
    .getByText(host === "bare" ? /1 thread, because .* not cross-origin isolated/ : /2 threads\.$/)
    .waitFor();
  return page;
}

export const workerScript = () =>
  readdirSync(join(root, "dist/site/assets")).find((name) => name.startsWith("worker-"));

/** The `edit` that `wasmMebibytes` needs. */
export function exposeMemory() {
  const spy =
    "WebAssembly.Memory = new Proxy(WebAssembly.Memory, { construct: (Memory, given) => (self.memory = new Memory(...given)) });";
  return { [`/some/path/assets/${workerScript()}`]: (text) => spy + text };
}

/** WebAssembly's memory never shrinks, so this is its peak. */
export async function wasmMebibytes(page) {
  const workers = page.workers().filter((worker) => worker.url().endsWith(workerScript()));
  const sizes = await Promise.all(
    workers.map((worker) => worker.evaluate(() => self.memory.buffer.byteLength)),
  );
  return sizes.reduce((sum, size) => sum + size, 0) / 2 ** 20;
}

/** Only in Chromium. */
export async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x: 600, y: 200, data });
}

export const choosePurpose = (page, format) => page.check(`[name=purpose][value=${format}]`);

export async function openOptions(page) {
  await page.locator(".options").waitFor();
  if (await page.isHidden("#scheme")) await page.getByText("Scheme and options").click();
}

export async function download(page) {
  await page.locator("#result, [role=alert]").first().waitFor({ timeout: 300_000 });
  assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
  const link = page.getByRole("link", { name: "Download" });
  if (page.downloads) {
    await link.click();
    return takeFrom(page.downloads);
  }
  const [file] = await Promise.all([page.waitForEvent("download"), link.click()]);
  const result = { name: file.suggestedFilename(), hash: await sha256(await file.path()) };
  await file.delete();
  return result;
}

/**
 * Until a download is whole, Firefox has an empty file of its name, and a second one beside it. WebKit writes under the
 * final name, so there only `leastSize` tells.
 */
export async function takeFrom(folder, leastSize = 1) {
  for (let tries = 0; tries < 1200; tries++) {
    const [path, other] = filesIn(folder);
    if (path && !other && !path.endsWith(".part") && statSync(path).size >= leastSize) {
      const hash = await sha256(path);
      rmSync(path);
      return { name: basename(path), hash };
    }
    await setTimeout(50);
  }
  assert.fail("no whole file was downloaded");
}

/** Asks in "Try it", and fails on a problem that the page shows. */
export async function answerTo(page, prompt) {
  await page.getByLabel("Prompt").fill(prompt);
  await page.getByRole("button", { name: "Ask" }).click();
  const answer = page.locator("[aria-label=Answer][aria-busy=false]:visible");
  await answer.or(page.getByRole("alert")).first().waitFor({ timeout: 300_000 });
  assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
  return answer.innerText();
}

export async function quantize(page, scheme) {
  if (scheme) {
    await openOptions(page);
    await page.selectOption("#scheme", scheme);
  }
  const earlier = await page.$("#result");
  await page.click("#start");
  await earlier?.waitForElementState("hidden");
  return download(page);
}
