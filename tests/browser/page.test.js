import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fromCommand, place, sample, save, saveModel, wave } from "../support/models.js";
import { download, drop, openSite, quantize } from "../support/site.js";

const browser = await launch();
after(browser.close);

for (const isolated of [true, false]) {
  test(`one click gives the command's bytes for the sample, ${isolated ? "with" : "without"} isolation`, async (t) => {
    const page = await openSite(t, browser, { isolated });
    await page.click("#sample");
    assert.deepEqual(await download(page), {
      name: "sample-nf4.safetensors",
      hash: await fromCommand(sample),
    });
    assert.equal(await page.textContent("#sizes"), "1.77 MB → 501 kB");
    assert.match(await page.textContent("#figures"), /Bits per weight4\.51Signal to noise20\.\d dB/);
  });
}

test("the options on the page are the command's", async (t) => {
  const page = await openSite(t, browser);
  await page.setInputFiles("#files", sample);
  await page.selectOption("#scheme", "blockwise8");
  await page.getByText("Options").click();
  await page.getByLabel("block size").fill("0");
  await page.getByRole("alert").getByText("the block size is 0").waitFor();
  assert.ok(await page.isDisabled("#start"));
  await page.getByLabel("block size").fill("100");
  await page.getByLabel("nested").check();
  await page.getByLabel("codebook").selectOption("quantile");
  const flags = ["--scheme=blockwise8", "--block-size=100", "--nested", "--codebook=quantile"];
  assert.equal((await quantize(page)).hash, await fromCommand(sample, ...flags));
});

test("a folder of shards can be dropped or chosen", async (t) => {
  saveModel("My Model/part 1.safetensors", { b: wave(6400) });
  saveModel("My Model/part 2.safetensors", { a: wave(640) });
  const index = { weight_map: { a: "part 2.safetensors", b: "part 1.safetensors" } };
  save("My Model/model.safetensors.index.json", JSON.stringify(index));
  save("My Model/onnx/model.safetensors", "not this one");
  const expected = {
    name: "My Model-fp4.safetensors",
    hash: await fromCommand(place("My Model"), "--scheme=fp4"),
  };
  for (const choose of [drop, (page, folder) => page.setInputFiles("#folder", folder)]) {
    const page = await openSite(t, browser);
    await choose(page, place("My Model"));
    assert.deepEqual(await quantize(page, "fp4"), expected);
  }
});

test("a job shows progress, can be cancelled, and leaves the page ready", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, saveModel("large.safetensors", { huge: 2 ** 31 }));
  await page.getByText("8.59 GB becomes 1.21 GB").waitFor();
  await page.click("#start");
  await page.waitForFunction(() => document.querySelector("progress").value > 0);
  assert.match(await page.textContent("#activity"), /^\d+% huge$/);
  await page.click("#cancel");
  await page.locator("#start:enabled").waitFor();
  assert.deepEqual([await page.isVisible("#result"), await page.isVisible("#error")], [false, false]);
  await page.click("#sample");
  assert.equal((await download(page)).hash, await fromCommand(sample));
});

test("bad files are explained, and names stay text", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, save("pointer.safetensors", "version https://git-lfs.github.com/spec/v1\n"));
  await page.getByRole("alert").getByText("pointer.safetensors: this is a Git LFS pointer").waitFor();

  const markup = "<img src=x id=injected>";
  await drop(page, saveModel("nan.safetensors", { [markup]: wave(128).fill(NaN, 70) }));
  await page.click("#start");
  await page.getByRole("alert").getByText(`tensor "${markup}": value 70 is NaN`).waitFor();

  await drop(page, saveModel("markup.safetensors", { [markup]: wave(128) }));
  await page.getByRole("alert").waitFor({ state: "hidden" });
  await quantize(page, "nf4");
  assert.equal(await page.locator("#tensors td").first().textContent(), markup);
  assert.equal(await page.locator("#injected").count(), 0);
});
