// A real model through the page.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { SLOW, launch } from "../support/browser.js";
import { fromCommandAs, needsSmollm2, smollm2 } from "../support/models.js";
import { choosePurpose, drop, openSite, quantize } from "../support/site.js";

const browser = await launch();
after(browser.close);

test(
  "dropped, it becomes the command's q4_k_m and answers a prompt, without a call to anyone",
  needsSmollm2,
  async (t) => {
    const page = await openSite(t, browser, { host: "plain" });
    const origins = new Set();
    page.context().on("request", (request) => origins.add(new URL(request.url()).origin));
    await drop(page, smollm2);
    await page.getByText("269 MB becomes 105 MB").waitFor();
    await page.getByText("181 of 211 matrices fall back").waitFor();
    const expected = {
      name: "SmolLM2-135M-Instruct-q4_k_m.gguf",
      hash: await fromCommandAs("gguf", smollm2),
    };
    assert.deepEqual(await quantize(page), expected);

    const isLlama = (path) => path.includes("wllama");
    assert.ok(!page.server.requests.some(isLlama));
    await page.getByLabel("Prompt").fill("What is the capital of Italy?");
    await page.getByRole("button", { name: "Ask" }).click();
    await page.locator("#answer[aria-busy=false]:visible, .try [role=alert]").waitFor({ timeout: 300_000 });
    assert.match(await page.innerText(".try"), /Rome/);
    assert.doesNotMatch(await page.innerText(".try"), /cut off/);
    assert.ok(page.server.requests.some(isLlama));
    assert.deepEqual([...origins], [page.server.url]);
  },
);

test(
  "an answer that is cut off says so, and a long prompt gets advice that can be followed",
  { skip: needsSmollm2.skip || SLOW.skip },
  async (t) => {
    const page = await openSite(t, browser);
    await drop(page, smollm2);
    await quantize(page, "q8_0");
    const ask = async (prompt) => {
      await page.getByLabel("Prompt").fill(prompt);
      await page.getByRole("button", { name: "Ask" }).click();
      await page.locator("#answer[aria-busy=false]:visible, .try [role=alert]").waitFor({ timeout: 600_000 });
      return page.innerText(".try");
    };
    assert.match(await ask("Write a long story about a fox."), /The answer is cut off.*200 tokens/);
    const advice = await ask("one two three ".repeat(500));
    assert.match(advice, /The prompt is too long for this page.*Shorten it/);
    assert.doesNotMatch(advice, /increas|cut off/);
  },
);

test("chosen, it becomes the command's NF4 checkpoint", needsSmollm2, async (t) => {
  const page = await openSite(t, browser);
  await page.setInputFiles("#folder", smollm2);
  await choosePurpose(page, "transformers");
  const hash = await fromCommandAs("zip", smollm2, "--format=transformers");
  assert.deepEqual(await quantize(page), { name: "SmolLM2-135M-Instruct-nf4.zip", hash });
});
