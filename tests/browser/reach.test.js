// The table and the chart can be used on a phone, and with the keyboard.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { sample, saveLlama, saveModel, wave } from "../support/models.js";
import { drop, openSite } from "../support/site.js";
import { pointOf, runJob, saveZeros, settled } from "./page.js";

const browser = await launch();
after(browser.close);

async function openAt(t, width, source) {
  const page = await openSite(t, browser);
  await page.setViewportSize({ width, height: 800 });
  await page.setInputFiles("#files", source);
  await settled(page);
  return page;
}

/** Whether a pointer at the middle of an element would be on it. */
function isOnTop(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}

for (const width of [390, 1280]) {
  test(`at ${width} px, a long name leaves every column in sight`, async (t) => {
    const name = `model.${"a_rather_long_module_name.".repeat(6)}weight`;
    const page = await openAt(t, width, saveModel("long.safetensors", { [name]: wave(640), b: wave(640) }));
    await runJob(page);
    const row = page.locator("#tensors tr", { hasText: name });
    await row.scrollIntoViewIfNeeded();
    assert.ok(await page.locator(".scroll").evaluate((frame) => frame.scrollWidth <= frame.clientWidth));
    assert.equal(await row.locator("td").count(), 7);
    for (const cell of await row.locator("td").all()) assert.ok(await cell.evaluate(isOnTop));
  });

  test(`at ${width} px, no dot of the chart hides another`, async (t) => {
    const page = await openAt(t, width, sample);
    const dots = page.locator("#tradeoff [aria-label=dot] > *");
    await dots.first().waitFor();
    await page.locator("#tradeoff svg").scrollIntoViewIfNeeded();
    assert.equal(await dots.count(), await page.locator(".points button").count());
    for (const dot of await dots.all()) assert.ok(await dot.evaluate(isOnTop), await dot.textContent());
  });

  test(`at ${width} px, the focus goes to new rows, and never under the table's heading`, async (t) => {
    const tensors = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`t${index}`, wave(128)]));
    const page = await openAt(t, width, saveModel("many.safetensors", tensors));
    await page.getByRole("button", { name: "Show more" }).press("Enter");
    await page.locator("tr:focus", { hasText: /^t100/ }).waitFor();
    for (let presses = 0; presses < 40; presses++) {
      await page.keyboard.press("Shift+Tab");
      assert.ok(await page.locator("#tensors :focus").evaluate(isOnTop));
    }
  });
}

test("the chart's points are tab stops, with their figures as text", async (t) => {
  const page = await openAt(t, 1280, sample);
  await page.focus("#start");
  await page.keyboard.press("Tab");
  const [, scheme] = /^(\w+) [\d.]+ kB [\d.]+ dB measured$/.exec(await page.textContent(":focus"));
  await page.keyboard.press("Enter");
  await settled(page);
  assert.equal(await page.inputValue("#scheme"), scheme);
  assert.ok(await pointOf(page, scheme).evaluate((button) => button === document.activeElement));
});

test("after Cancel, the focus is back on Quantize", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, saveZeros("large.safetensors", 2 ** 33));
  await page.click("#start");
  await page.press("#cancel", "Enter");
  await page.locator("#start:focus").waitFor();
});

test("the filter knows GGUF's names", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, saveLlama("llama"));
  await page.getByLabel("Filter tensors").fill("ffn_down");
  assert.deepEqual(await page.locator("#tensors td:first-child").allTextContents(), [
    "layers.0.mlp.down_proj.weight as blk.0.ffn_down.weight",
  ]);
});
