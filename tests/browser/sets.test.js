// Several sizes and parts from one job on the page.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fewbits, place, save, saveLlama, sha256 } from "../support/models.js";
import { drop, openOptions, openSite } from "../support/site.js";
import { runJob, settled } from "./page.js";

const browser = await launch();
after(browser.close);

const llama = saveLlama("llama");
const template = save("mine.jinja", "{{ messages[0] }}");
const splitSize = String(
  Math.round(fewbits("quantize", llama, "--scheme=q8_0", "--dry-run").outputBytes * 0.8),
);
mkdirSync(place("set"));
const flags = [`--split-size=${splitSize}`, `--chat-template=${template}`, "--metadata=general.author=Ada"];
fewbits("quantize", llama, "-o", place("set/llama-{scheme}.gguf"), "--scheme=q4_k_m,q8_0", ...flags);
const names = readdirSync(place("set"));

async function openSet(t) {
  const page = await openSite(t, browser);
  await drop(page, llama);
  await settled(page);
  await openOptions(page);
  await page.getByRole("group", { name: "Also make" }).getByLabel("q8_0").check();
  await page.fill("#split-size", splitSize);
  await page.fill("#metadata", "general.author = Ada\n");
  await page.setInputFiles("#chat-template", template);
  await page.locator("#plan").getByText("Also q8_0 with").waitFor();
  await settled(page);
  return page;
}

test("each file of a set has the command's name and bytes, and is unsafe until it is downloaded", async (t) => {
  const page = await openSet(t);
  await runJob(page);
  await page.locator("#result").getByText("ollama run llama-q4_k_m").waitFor();
  assert.equal(names.length, 3);
  for (const name of names) {
    assert.match(await page.innerText("#results"), /only in this page/i);
    const downloading = page.waitForEvent("download");
    await page.getByRole("button", { name: `Download ${name}` }).click();
    const download = await downloading;
    assert.equal(download.suggestedFilename(), name);
    assert.equal(await sha256(await download.path()), await sha256(join(place("set"), name)));
  }
  assert.doesNotMatch(await page.innerText("#results"), /only in this page/i);
});

test("a set goes into a folder that the user picks, and replaces nothing there", async (t) => {
  const page = await openSet(t);
  await page.evaluate(async () => {
    const root = await navigator.storage.getDirectory();
    globalThis.picked = await root.getDirectoryHandle("picked", { create: true });
    globalThis.showDirectoryPicker = async () => globalThis.picked;
  });
  const button = page.getByRole("button", { name: "Quantize to a folder…" });
  await button.click();
  await page.getByText("Saved as llama-q4_k_m.gguf").waitFor();
  await button.click();
  await page.getByRole("alert").getByText("exists in the folder picked").waitFor();
  assert.deepEqual(
    await page.evaluate(async () => (await Array.fromAsync(globalThis.picked.keys())).sort()),
    names,
  );
});
