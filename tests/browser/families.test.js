// Models that are no plain Llama: one that embeds, and one whose tensors are cut and stacked.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fewbits, fromCommandAs, minilm, needsMinilm, saveMixture } from "../support/models.js";
import { drop, openSite, quantize } from "../support/site.js";
import { settled } from "./page.js";

const browser = await launch();
after(browser.close);

async function compare(page, first, second) {
  await page.getByLabel("First sentence").fill(first);
  await page.getByLabel("Second sentence").fill(second);
  await page.getByRole("button", { name: "Compare" }).click();
  await page.locator("#answer[aria-busy=false]:visible, .try [role=alert]").waitFor({ timeout: 300_000 });
  return page.innerText(".try");
}

const cosineIn = (text) => Number(/Cosine similarity: (\S+)/.exec(text)?.[1]);
const GUITAR = "A man is playing a guitar.";

test("an embedding model gets its own preset, and compares two sentences", needsMinilm, async (t) => {
  const page = await openSite(t, browser);
  await drop(page, minilm);
  const hash = await fromCommandAs("gguf", minilm);
  assert.deepEqual(await quantize(page), { name: "all-MiniLM-L6-v2-q5_1_s.gguf", hash });
  await page.getByText("llama-server --embeddings -m").waitFor();

  const alike = await compare(page, GUITAR, "A guy plays the guitar.");
  assert.ok(cosineIn(alike) > 0.7, alike);
  assert.doesNotMatch(alike, /no pooling/);
  assert.match(await compare(page, GUITAR, "word ".repeat(600)), /A sentence is too long/);
  const unlike = await compare(page, GUITAR, "Interest rates rose in March.");
  assert.ok(cosineIn(unlike) < 0.2, unlike);
});

test("an encoder without its pooling is tried by the mean, and says so", needsMinilm, async (t) => {
  const page = await openSite(t, browser);
  const names = ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"];
  await page.setInputFiles(
    "#files",
    names.map((name) => join(minilm, name)),
  );
  await page.getByText("there is no modules.json").waitFor();
  await quantize(page);
  const alike = await compare(page, GUITAR, "A guy plays the guitar.");
  assert.ok(cosineIn(alike) > 0.7, alike);
  assert.match(alike, /The file names no pooling/);
});

test("each tensor that is cut from a stack has its own override, picture and error", async (t) => {
  const [gate, up] = ["gate", "up"].map((role) => `blk.0.ffn_${role}_exps.weight`);
  const model = saveMixture("mixture");
  const page = await openSite(t, browser);
  await drop(page, model);
  await settled(page);
  await page.getByLabel(`Override for ${up}`).selectOption("q8_0");
  await settled(page);
  const options = ["--set", `${up}=q8_0`];
  assert.equal((await quantize(page)).hash, await fromCommandAs("gguf", model, ...options));

  const { tensors } = fewbits("quantize", model, "-o", `${model}.gguf`, "--report", ...options);
  for (const id of [gate, up]) {
    const { scheme, error } = tensors.find(({ storedAs }) => storedAs === id);
    const row = page.getByRole("row", { name: id });
    assert.match(await row.innerText(), new RegExp(`${scheme}\\s.*\\s${error.snrDb.toFixed(1)} dB`, "s"));
    await row.getByRole("button").click();
    await page.getByRole("heading", { name: `${id} in ${scheme}` }).waitFor();
  }
});
