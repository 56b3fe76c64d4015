// Drives the built site as a person would.
import assert from "node:assert/strict";
import { join } from "node:path";

import { sha256 } from "./models.js";
import { root, serve } from "./server.js";

/** Opens the site with two threads asked for, and fails the test on any uncaught error. */
export async function openSite(test, browser, { isolated = true } = {}) {
  const server = await serve({ "/": join(root, "www/dist") }, { isolated });
  const page = await browser.context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  test.after(async () => {
    // Every test has an origin of its own, and what they keep would add up to the browser's quota.
    const session = await page.context().newCDPSession(page);
    await session.send("Storage.clearDataForOrigin", { origin: server.url, storageTypes: "file_systems" });
    await page.close();
    server.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(`${server.url}/?threads=2`);
  await page.locator("#sample:enabled").waitFor();
  assert.match(
    await page.textContent("#engine"),
    isolated ? /2 threads\.$/ : /1 thread, because .* not cross-origin isolated/,
  );
  return page;
}

export async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x: 600, y: 200, data });
}

export async function download(page) {
  await page.locator("#result:visible, #error:visible").waitFor({ timeout: 600_000 });
  assert.ok(await page.isHidden("#error"), await page.textContent("#error"));
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByText("Download").click()]);
  const result = { name: file.suggestedFilename(), hash: await sha256(await file.path()) };
  await file.delete();
  return result;
}

/** Choosing a scheme clears its options, so leave `scheme` out after setting some. */
export async function quantize(page, scheme) {
  if (scheme) await page.selectOption("#scheme", scheme);
  await page.click("#start");
  return download(page);
}
