// What the page shows is true: the files in use, the chart, the pictures, the table and the result.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fewbits, fromCommand, place, sample, save, saveLlama, saveModel, wave } from "../support/models.js";
import { choosePurpose, drop, openOptions, openSite, quantize } from "../support/site.js";
import { blockSizeField, kilobytes, pointOf, runJob, settled } from "./page.js";

const browser = await launch();
after(browser.close);

const llama = saveLlama("llama");

/** Twice the page's sample. Its one outlier is neither in the first rows nor where a sample looks. */
const values = wave(2 ** 22).fill(1, 2 ** 22 - 1);
const spiked = saveModel("spiked.safetensors", { w: values }, { w: [2 ** 12, 2 ** 10] });

function refusalOf(...args) {
  try {
    fewbits(...args);
  } catch ({ stderr }) {
    return stderr.toString().trim();
  }
  assert.fail("the command took it");
}

test("weights in a subfolder do not stand in for a model or an adapter above them", async (t) => {
  const page = await openSite(t, browser);
  for (const [folder, top, advice] of [
    ["pickled", "pytorch_model.bin", /pytorch_model\.bin/],
    ["adapted", "adapter_model.safetensors", /LoRA adapter/],
  ]) {
    saveModel(`${folder}/${top}`, { a: wave(64) });
    saveModel(`${folder}/other/model.safetensors`, { b: wave(64) });
    const cause = refusalOf("inspect", place(folder)).split(`${top}: `).at(-1);
    for (const choose of [drop, (page, path) => page.setInputFiles("#folder", path)]) {
      await drop(page, sample);
      await page.locator("#used-files").waitFor();
      await choose(page, place(folder));
      const message = await page.getByRole("alert").textContent();
      assert.match(message, advice);
      assert.ok(message.endsWith(cause), `${message} is not ${cause}`);
      assert.equal(await page.locator("#start").count(), 0);
    }
  }
});

test("the files in use are named, with their folders", async (t) => {
  saveModel("outer/inner/model.safetensors", { a: wave(64) });
  for (const part of [1, 2, 3, 4])
    saveModel(`parts/model-0000${part}-of-00004.safetensors`, { [`t${part}`]: wave(64) });
  save("parts/onnx/model.safetensors", "not this one");
  const page = await openSite(t, browser);
  await drop(page, place("outer"));
  assert.equal(await page.textContent("#used-files"), "Weights from outer/inner/model.safetensors");

  await drop(page, place("parts"));
  await page.getByText("and 1 more file").click();
  assert.deepEqual(
    (await page.innerText("#used-files")).match(/\S+\.safetensors/g),
    [1, 2, 3, 4].map((part) => `parts/model-0000${part}-of-00004.safetensors`),
  );
});

test("the chart says what each error is worth, and a job replaces an estimate", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, spiked);
  await settled(page);
  assert.match(await pointOf(page, "nf4").textContent(), /≈ [\d.]+ dB estimate$/);
  assert.match(await pointOf(page, "feedback8").textContent(), /≈ [\d.]+ dB rough$/);
  assert.deepEqual(await page.locator(".legend li").evaluateAll((all) => all.map((li) => li.className)), [
    "estimate",
    "rough",
    "bound",
  ]);
  const [, bound] = /≤ ([\d.]+) dB bound$/.exec(await pointOf(page, "affine8").textContent());
  const [{ error }] = fewbits("compare", spiked, "--scheme=affine8");
  assert.ok(error.snrDb < Number(bound) - 5);

  await pointOf(page, "affine8").click();
  await runJob(page);
  const measured = `${error.snrDb.toFixed(1)} dB`;
  assert.ok((await pointOf(page, "affine8").textContent()).endsWith(`MB ${measured} measured`));
  await page.getByRole("img", { name: `${measured} (measured)` }).waitFor();
  assert.match(await pointOf(page, "nf4").textContent(), /estimate$/);

  // With a range for each row it is another file, of which a sample tells enough.
  await openOptions(page);
  await page.getByRole("checkbox", { name: "per channel" }).check();
  await pointOf(page, "affine8").getByText("estimate").waitFor();
});

test("the pictures have the levels of the file, whose range is that of the whole tensor", async (t) => {
  // Steps of 1.05 / 255 reach from -0.05 to 1, so 25 of them cover the wave.
  const page = await openSite(t, browser);
  await drop(page, spiked);
  await pointOf(page, "affine8").click();
  await page.locator("#pictures[aria-busy=false]", { hasText: "in affine8" }).waitFor();
  assert.match(await page.textContent("#pictures"), /the 25 levels used by these rows/);
});

test("the fields, the chart and the file agree on options and overrides", async (t) => {
  const kept = "model.layers.15.self_attn.q_proj.weight";
  const page = await openSite(t, browser);
  await drop(page, sample);
  await openOptions(page);
  await blockSizeField(page).fill("128");
  await page.getByLabel(`Override for ${kept}`).selectOption("keep");
  await settled(page);
  await page.locator("#tradeoff svg text").getByText("nf4", { exact: true }).click();
  await settled(page);
  assert.equal(await blockSizeField(page).inputValue(), "128");

  const flags = { nf4: ["--block-size=128"], fp4: [], rowwise4: [] };
  for (const [scheme, own] of Object.entries(flags)) {
    const [{ outputBytes, error }] = fewbits("compare", sample, `--scheme=${scheme}`, "--keep", kept, ...own);
    const expected = `${scheme} ${kilobytes(outputBytes)} ${error.snrDb.toFixed(1)} dB measured`;
    assert.equal(await pointOf(page, scheme).textContent(), expected);
  }
  assert.equal((await quantize(page)).hash, await fromCommand(sample, "--block-size=128", "--keep", kept));
});

test("a point's size is that of the archive, where the output is one", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, llama);
  await choosePurpose(page, "transformers");
  await settled(page);
  const { outputBytes } = fewbits("quantize", llama, "-o", place("out.zip"), "--format=transformers");
  assert.ok((await pointOf(page, "nf4").textContent()).startsWith(`nf4 ${kilobytes(outputBytes)}`));
});

test("an impossible option leaves no figure standing, and neither does text that is no number", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, sample);
  await openOptions(page);
  for (const [typed, message] of [
    ["0", "the block size is 0"],
    ["6-4", "the block size is not a number"],
  ]) {
    await settled(page);
    assert.match(await page.textContent("#tensors"), /kB/);
    await blockSizeField(page).pressSequentially(typed);
    await page.getByRole("alert").getByText(message).waitFor();
    assert.ok(await page.isDisabled("#start"));
    assert.doesNotMatch(await page.textContent(".insights"), /kB|dB/);
    assert.equal(await page.textContent("#plan"), "");
    for (const key of ["Control+A", "Delete"]) await page.keyboard.press(key);
  }
  await settled(page);
});

test("a result is marked for as long as the choices are not its own", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, llama);
  await choosePurpose(page, "transformers");
  await runJob(page);
  const mark = page
    .locator("#result")
    .getByText("from earlier choices: a checkpoint for transformers in nf4.");
  assert.equal(await mark.count(), 0);
  for (const [change, undo] of [
    [() => pointOf(page, "fp4").click(), () => pointOf(page, "nf4").click()],
    [() => choosePurpose(page, "fewbits"), () => choosePurpose(page, "transformers")],
  ]) {
    await change();
    await mark.waitFor();
    await undo();
    await mark.waitFor({ state: "detached" });
  }
});

test("the known pre-tokenizers are offered, and another is warned of", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, llama);
  await openOptions(page);
  const field = page.getByLabel("Pre-tokenizer");
  const offered = await field.evaluate(({ list }) => [...list.options].map(({ value }) => value));
  assert.ok(["llama-bpe", "qwen2", "smollm"].every((name) => offered.includes(name)));

  const warning = page.getByLabel("Warnings").getByText('llama.cpp has no pre-tokenizer "llama3-bpe"');
  await field.fill("llama3-bpe");
  await warning.waitFor();
  await field.fill("llama-bpe");
  await settled(page);
  assert.equal(await warning.count(), 0);
});
