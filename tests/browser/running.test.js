// A size, calibration and the measured loss on the page.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { SLOW, launch } from "../support/browser.js";
import { fewbits, fromCommandAs, needsSmollm2, place, save, saveLlama, smollm2 } from "../support/models.js";
import { download, drop, openSite, quantize } from "../support/site.js";
import { pointOf, settled } from "./page.js";

const browser = await launch();
after(browser.close);

const hasLoadedRunner = (page) => page.server.requests.some((path) => /full-.*\.wasm$/.test(path));

async function calibrate(page, size) {
  await page.fill("#size", size);
  await page.check("#calibrate");
  await page.locator("#plan").getByText("becomes at most").waitFor();
}

test("a size and calibration give the command's bytes, and each result its measured loss", async (t) => {
  const llama = saveLlama("llama");
  const page = await openSite(t, browser);
  await drop(page, llama);
  await settled(page);
  await page.fill("#size", "9kB");
  await page.getByRole("alert").getByText("the smallest file of this model").waitFor();
  await page.fill("#size", "300kB");
  await settled(page);
  assert.equal(await page.locator(".points [aria-pressed=true]").count(), 0);
  assert.deepEqual(await quantize(page), {
    name: "llama-300kB.gguf",
    hash: await fromCommandAs("gguf", llama, "--size=300kB"),
  });
  assert.ok(!hasLoadedRunner(page));

  await calibrate(page, "300kB");
  assert.match(await page.innerText("#fitting"), /Expect about \d+ s and [\d.]+ MB of memory/);
  assert.ok(hasLoadedRunner(page));
  await page.setInputFiles("#calibration-text", save("short.txt", "ab"));
  await page.getByRole("alert").getByText("too short").waitFor();
  await page.getByRole("button", { name: "Remove the text" }).click();
  await page.getByText("which will choose the types anew").waitFor();
  const { hash } = await quantize(page);
  assert.equal(hash, await fromCommandAs("gguf", llama, "--size=300kB", "--calibrate"));
  assert.ok(await page.getByText("which will choose the types anew").isHidden());

  const expected = fewbits("evaluate", llama, place("command.gguf"));
  await page.locator("#loss").getByRole("button").click();
  await page.locator("#loss").getByText(expected.verdict).waitFor();
  await page.locator("#results").getByRole("button", { name: "Measure the loss" }).click();
  await page.locator("#results .loss").nth(1).waitFor();
  assert.ok(
    (await page.locator("#results .loss").first().innerText()).includes(expected.klDivergence.toPrecision(2)),
  );

  await pointOf(page, "q8_0").click();
  assert.equal(await page.inputValue("#size"), "");
});

test(
  "a real model shows its layer and the time left, and a cancel leaves nothing",
  needsSmollm2,
  async (t) => {
    const page = await openSite(t, browser);
    await drop(page, smollm2);
    await calibrate(page, "92MB");
    await page.click("#start");
    await page.locator("#running").getByText("measuring layer 1 of 30").waitFor();
    await page.locator("#running", { hasText: /Time left\s*\d+ (s|min|h)/i }).waitFor();
    await page.click("#cancel");
    await page.locator("#start:enabled").waitFor();
    assert.equal(await page.locator("#result, [role=alert]").count(), 0);
  },
);

test("calibrated, SmolLM2 has the command's bytes", { skip: needsSmollm2.skip || SLOW.skip }, async (t) => {
  const page = await openSite(t, browser);
  await drop(page, smollm2);
  await calibrate(page, "92MB");
  await page.click("#start");
  await page.locator("#result, [role=alert]").waitFor({ timeout: 1_800_000 });
  assert.equal(
    (await download(page)).hash,
    await fromCommandAs("gguf", smollm2, "--size=92MB", "--calibrate"),
  );
});
