// What the site shows, and the ways to use it, in Chromium.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { launch } from "../support/browser.js";
import { serveHub } from "../support/hub.js";
import {
  fewbits,
  fromCommand,
  fromCommandAs,
  place,
  sample,
  save,
  saveLlama,
  saveModel,
  wave,
} from "../support/models.js";
import { choosePurpose, download, drop, openOptions, openSite, quantize } from "../support/site.js";
import { openFromHub } from "./page.js";

const browser = await launch();
after(browser.close);

const llama = saveLlama("llama");

test("a folder of shards can be dropped or chosen", async (t) => {
  saveModel("My Model/part 1.safetensors", { b: wave(6400) });
  saveModel("My Model/part 2.safetensors", { a: wave(640) });
  const index = { weight_map: { a: "part 2.safetensors", b: "part 1.safetensors" } };
  save("My Model/model.safetensors.index.json", JSON.stringify(index));
  save("My Model/onnx/model.safetensors", "not this one");
  const expected = {
    name: "My-Model-fp4.safetensors",
    hash: await fromCommand(place("My Model"), "--scheme=fp4"),
  };
  for (const choose of [drop, (page, folder) => page.setInputFiles("#folder", folder)]) {
    const page = await openSite(t, browser);
    await choose(page, place("My Model"));
    assert.deepEqual(await quantize(page, "fp4"), expected);
  }
});

test("a quantized GGUF file is taken on request", async (t) => {
  const source = place("q8_0.gguf");
  fewbits("quantize", llama, "-o", source, "--scheme=q8_0");
  const page = await openSite(t, browser);
  await drop(page, source);
  await page.getByRole("alert").getByText("quantized already").waitFor();
  await openOptions(page);
  await page.getByRole("checkbox", { name: "Requantize" }).check();
  assert.equal(
    (await quantize(page, "q5_0")).hash,
    await fromCommandAs("gguf", source, "--scheme=q5_0", "--requantize"),
  );
});

test("the pictures show the model, and choose for it", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, sample);
  // The sample is smaller than a sample, so its figures are the command's.
  const [{ error, outputBytes }] = fewbits("compare", sample, "--scheme=embedding4");
  await page
    .getByRole("img", {
      name: `embedding4: ${Math.round(outputBytes / 1000)} kB, ${error.snrDb.toFixed(1)} dB`,
    })
    .waitFor();
  await page.locator("#tradeoff text").getByText("rowwise2", { exact: true }).click();
  assert.equal(await page.inputValue("#scheme"), "rowwise2");

  await page.getByRole("button", { name: "k_proj" }).click();
  await page
    .locator("#pictures[aria-busy=false]", {
      hasText: /k_proj.*the 4 levels used by block \d+ of 113\. Every 576/s,
    })
    .waitFor();
  await page.getByRole("slider", { name: "Block" }).fill("7");
  await page.getByText("block 7 of 113").waitFor();
  await page.waitForFunction(() => document.querySelectorAll(".heat-maps image").length === 3);
  const maps = await page
    .locator(".heat-maps image")
    .evaluateAll((images) => images.map((image) => image.href.baseVal));
  assert.equal(new Set(maps).size, 3);

  const names = async () =>
    (await page.locator("#tensors td:first-child").allTextContents())
      .map((name) => name.split(".").at(-2))
      .join();
  assert.equal(await names(), "input_layernorm,k_proj,o_proj,q_proj,v_proj");
  await page.getByRole("button", { name: "Size", exact: true }).dblclick();
  assert.equal(await names(), "o_proj,q_proj,k_proj,v_proj,input_layernorm");
  await page.getByLabel("Filter tensors").fill("V_PROJ");
  assert.equal(await names(), "v_proj");
});

test("the output can go straight to a picked file", async (t) => {
  // The dialog is the system's, so a file of the browser's stands in for what it gives.
  const pick = () => {
    window.showSaveFilePicker = async ({ suggestedName }) =>
      (window.picked = await (
        await navigator.storage.getDirectory()
      ).getFileHandle(suggestedName, { create: true }));
  };
  const page = await openSite(t, browser, { prepare: (page) => page.addInitScript(pick) });
  await drop(page, llama);
  await page.getByText("Quantize to a file").click();
  await page.getByText("Saved as llama-q4_k_m.gguf").waitFor();
  const hash = await page.evaluate(async () => {
    const bytes = await (await window.picked.getFile()).arrayBuffer();
    return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
  });
  assert.equal(hash, await fromCommandAs("gguf", llama));
});

test("a warning that only the job has is shown with its result", async (t) => {
  const pickOddName = () => {
    window.showSaveFilePicker = async () =>
      (await navigator.storage.getDirectory()).getFileHandle("odd.tflite", { create: true });
  };
  const page = await openSite(t, browser, { prepare: (page) => page.addInitScript(pickOddName) });
  await drop(page, sample);
  await page.getByRole("button", { name: "Quantize to a file" }).click();
  await page.locator("#result").getByLabel("Warnings").getByText("promises LiteRT").waitFor();
});

test("the page takes the ids and links that the package does", async (t) => {
  const page = await openSite(t, browser);
  const hub = await serveHub(t, llama);
  for (const [text, name] of [
    ["tiny", "tiny"],
    ["huggingface.co/owner/tiny/blob/main/model.safetensors", "model"],
    ["owner/tiny/", "tiny"],
  ]) {
    await openFromHub(page, hub, text);
    await page.getByRole("heading", { name, exact: true }).waitFor();
  }
  await openFromHub(page, hub, "a <b>small</b> model");
  await page.getByRole("alert").getByText("“a <b>small</b> model” is neither a model id").waitFor();
});

test("the page says that it waits and why, when it opens a model and in a job", async (t) => {
  const page = await openSite(t, browser);
  const hub = await serveHub(t, llama);
  const notice = page.getByText(/Waiting \d+ seconds? to try again.*status 429/);
  Object.assign(hub.faults, { busy: 1, demand: { "Retry-After": 1 } });
  await openFromHub(page, hub, "owner/tiny");
  await notice.waitFor();
  await page.locator("#tradeoff svg").first().waitFor();
  await page.locator("#pictures[aria-busy=false]").waitFor();
  assert.equal(await notice.count(), 0);

  Object.assign(hub.faults, { busy: 1, demand: { "Retry-After": 300 } });
  await page.click("#start");
  await page.locator("#running").getByText("Waiting 300 seconds").waitFor();
  await page.click("#cancel");
  await page.locator("#start:enabled").waitFor();
  assert.equal(await notice.count(), 0);
});

test("a model that is dropped in the hub's cache folder brings its own subfolders", async (t) => {
  const snapshot = saveLlama("models--owner--tiny/snapshots/0123");
  save(
    "models--owner--tiny/snapshots/0123/1_Pooling/config.json",
    JSON.stringify({ pooling_mode_mean_tokens: true }),
  );
  const page = await openSite(t, browser);
  await drop(page, place("models--owner--tiny"));
  await choosePurpose(page, "transformers");
  assert.equal((await quantize(page)).hash, await fromCommandAs("zip", snapshot, "--format=transformers"));
});

test("a quota that is too small is named", async (t) => {
  const page = await openSite(t, browser);
  const session = await browser.context.newCDPSession(page);
  await session.send("Storage.overrideQuotaForOrigin", { origin: page.server.url, quotaSize: 1e7 });
  await drop(page, saveModel("large.safetensors", { huge: 2 ** 28 }));
  await page.click("#start");
  await page.getByRole("alert").getByText("cannot write the output").waitFor();
});

test("the keyboard alone gets to the download and the line to copy", async (t) => {
  const page = await openSite(t, browser);
  await browser.context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab", "Tab", "Tab", "Enter");
  await page.locator("#result:focus").waitFor();
  await press("Tab");
  assert.equal(await page.textContent(":focus"), "Download");
  await press("Tab", "Enter");
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), await page.textContent("code"));
});

for (const [colorScheme, width] of [
  ["light", 1200],
  ["dark", 360],
]) {
  test(`every state passes axe-core and fits the window, ${colorScheme} and ${width} wide`, async (t) => {
    const page = await openSite(t, browser);
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await page.evaluate(axe.source);
    const check = async (state) => {
      const { violations } = await page.evaluate(() => window.axe.run());
      assert.deepEqual(
        violations.map(({ id, nodes }) => `${state}: ${id} at ${nodes[0].target}`),
        [],
      );
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), state);
    };
    await page.getByText("Revision, token or mirror").click();
    await check("empty");
    await page.setInputFiles("#files", save("bad.safetensors", "<html>"));
    await page.getByRole("alert").waitFor();
    await check("bad file");
    await page.setInputFiles("#files", saveModel("large.safetensors", { huge: 2 ** 31 }));
    await page.click("#start");
    await page.locator("#running").waitFor();
    await check("running");
    await page.click("#cancel");
    await page.locator("#start:enabled").waitFor();
    await page.setInputFiles("#folder", llama);
    await page.getByText("Architecturellama").waitFor();
    await openOptions(page);
    await page.click("#start");
    await download(page);
    await page.waitForFunction(() => document.querySelectorAll(".picture svg").length === 5);
    await check("finished");
  });
}
