// Steps on the page that several of these files take.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";

import { saveModel } from "../support/models.js";

export async function openFromHub(page, hub, text) {
  await setMirror(page, hub);
  await page.getByLabel("Model id").fill(text);
  await page.getByRole("button", { name: "Open" }).click();
}

export async function setMirror(page, hub) {
  if (await page.getByLabel("Mirror").isHidden()) await page.getByText("Revision, token or mirror").click();
  await page.getByLabel("Mirror").fill(hub.url);
}

/** Until the plan, the chart and the pictures are those of the present choices. */
export async function settled(page) {
  for (const part of ["#start:enabled", "#tradeoff[aria-busy=false]", "#pictures[aria-busy=false]"])
    await page.locator(part).waitFor();
}

/** Runs a job, and leaves its result where it is. */
export async function runJob(page) {
  const earlier = await page.$("#result");
  await page.click("#start");
  await earlier?.waitForElementState("hidden");
  await page.locator("#result").waitFor();
}

/** A scheme's button under the chart. */
export const pointOf = (page, scheme) =>
  page.locator(".points button", { has: page.getByText(scheme, { exact: true }) });

export const blockSizeField = (page) => page.getByRole("spinbutton", { name: "block size" });

/** A figure as the page rounds it, for sizes from 1 to 999 kB. */
export const kilobytes = (bytes) => `${Number((bytes / 1000).toPrecision(3))} kB`;

/** So many bytes of zeros, which take no room on disk. */
export const saveZeros = (name, bytes) => saveModel(name, { huge: bytes / 4 });

/** Until `check`, which may be asynchronous, holds in the page. */
export async function until(page, check, argument) {
  for (let tries = 0; !(await page.evaluate(check, argument)); tries++) {
    assert.ok(tries < 600, `it never came true: ${check}`);
    await setTimeout(100);
  }
}

export const keptForOffline = (page) =>
  until(page, async () => {
    const kept = await Promise.all(
      (await caches.keys()).map(async (name) => (await caches.open(name)).keys()),
    );
    const parts = ["index.html", "sample", "single-", "threads-", "plots-", "runner-", "pool-", "worker-"];
    return parts.every((part) => kept.flat().some(({ url }) => url.includes(part)));
  });
