// An adapter on the page, which finds its base or asks for it.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { serveHub } from "../support/hub.js";
import { fromCommandAs, saveAdapter, saveLlama } from "../support/models.js";
import { drop, openSite, quantize } from "../support/site.js";
import { setMirror, settled } from "./page.js";

const browser = await launch();
after(browser.close);

const llama = saveLlama("llama");

test("a dropped adapter is merged into the base that it names on the hub", async (t) => {
  const adapter = saveAdapter("pirate", "owner/tiny");
  const page = await openSite(t, browser);
  await setMirror(page, await serveHub(t, llama));
  await drop(page, adapter);
  await page.getByRole("heading", { name: "A LoRA adapter, merged into owner/tiny" }).waitFor();
  await settled(page);
  const used = "Weights from pirate/adapter_model.safetensors, owner/tiny/model.safetensors";
  assert.equal(await page.textContent("#used-files"), used);
  const hash = await fromCommandAs("gguf", adapter, "--base", llama);
  assert.deepEqual(await quantize(page), { name: "pirate-q4_k_m.gguf", hash });
});

test("for a base on another machine the page asks, until it gets one", async (t) => {
  const adapter = saveAdapter("lost", "/content/llama");
  const page = await openSite(t, browser);
  await setMirror(page, await serveHub(t, llama));
  await drop(page, adapter);
  await page.getByRole("alert").getByText("was trained on “/content/llama”").waitFor();
  await page.getByLabel("Id of the base").fill("owner/gone");
  await page.getByRole("button", { name: "Use" }).click();
  await page.getByRole("alert").getByText("its base did not open").waitFor();

  await page.setInputFiles("#base-folder", llama);
  await page.getByRole("heading", { name: "merged into llama" }).waitFor();
  assert.equal((await quantize(page)).hash, await fromCommandAs("gguf", adapter, "--base", llama));
});
