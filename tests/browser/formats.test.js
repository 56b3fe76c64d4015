// SmolLM2 through the page, for llama.cpp and for transformers.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import {
  fewbits,
  fromCommandAs,
  needsSmollm2,
  place,
  sample,
  saveImatrix,
  smollm2 as model,
  wave,
} from "../support/models.js";
import { drop, openSite, quantize } from "../support/site.js";

const browser = await launch();
after(browser.close);

for (const isolated of [true, false]) {
  test(
    `a dropped folder gives the command's q4_k_m, ${isolated ? "with" : "without"} isolation`,
    needsSmollm2,
    async (t) => {
      const page = await openSite(t, browser, { isolated });
      await drop(page, model);
      await page.selectOption("#format", "gguf");
      await page.getByText("269 MB becomes 105 MB, 6.17 bits per weight").waitFor();
      await page.getByText("181 of 211 matrices fall back").waitFor();
      assert.deepEqual(await quantize(page), {
        name: "SmolLM2-135M-Instruct-q4_k_m.gguf",
        hash: await fromCommandAs("gguf", model),
      });
    },
  );
}

test("a chosen folder gives the command's NF4 checkpoint", needsSmollm2, async (t) => {
  const page = await openSite(t, browser);
  await page.setInputFiles("#folder", model);
  await page.selectOption("#format", "transformers");
  assert.deepEqual(await quantize(page), {
    name: "SmolLM2-135M-Instruct-nf4.zip",
    hash: await fromCommandAs("zip", model, "--format=transformers"),
  });
});

test("loose files, a name and an importance matrix give the command's bytes", needsSmollm2, async (t) => {
  const imatrix = saveImatrix("imatrix.gguf", "blk.3.attn_q.weight", wave(576).map(Math.abs));
  const page = await openSite(t, browser);
  await drop(page, ...readdirSync(model).map((name) => join(model, name)));
  await page.selectOption("#format", "gguf");
  await page.getByText("Options").click();
  await page.setInputFiles("#imatrix", sample);
  await page.getByRole("alert").getByText("sample.safetensors: this is not an importance matrix").waitFor();
  await page.setInputFiles("#imatrix", imatrix);
  await page.fill("#name", "smol");
  const expected = await fromCommandAs("gguf", model, "--scheme=q4_0", "--name=smol", "--imatrix", imatrix);
  assert.equal((await quantize(page, "q4_0")).hash, expected);
});

test(
  "a quantized GGUF file is taken only on request, and a lone tensor file never",
  needsSmollm2,
  async (t) => {
    const source = place("q8_0.gguf");
    fewbits("quantize", model, "-o", source, "--scheme=q8_0");
    const page = await openSite(t, browser);
    await page.selectOption("#format", "gguf");
    await drop(page, sample);
    await page.getByRole("alert").getByText("needs the model's config.json").waitFor();
    await drop(page, source);
    await page.getByRole("alert").getByText("quantized already").waitFor();
    await page.getByText("Options").click();
    await page.getByLabel("requantize").check();
    const expected = await fromCommandAs("gguf", source, "--scheme=q5_0", "--requantize");
    assert.equal((await quantize(page, "q5_0")).hash, expected);
  },
);
