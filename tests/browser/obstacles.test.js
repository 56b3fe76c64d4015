// Whatever goes wrong, the page says what, and leaves a way forward.
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { serveHub } from "../support/hub.js";
import {
  fromCommand,
  fromCommandAs,
  place,
  sample,
  save,
  saveLlama,
  saveModel,
  wave,
} from "../support/models.js";
import { choosePurpose, drop, openOptions, openSite, quantize } from "../support/site.js";
import { openFromHub, setMirror, settled } from "./page.js";

const browser = await launch();
after(browser.close);

const llama = saveLlama("llama");

const cardOf = (page, format) => page.locator(".purpose", { has: page.locator(`[value=${format}]`) });

test("a request that fails while planning is a connection fault, and can be tried again", async (t) => {
  const page = await openSite(t, browser);
  const hub = await serveHub(t, llama);
  // The headers of the weights are read first, and the tokenizer only for a plan.
  hub.faults.portal = /tokenizer\.json/;
  await openFromHub(page, hub, "owner/tiny");
  await cardOf(page, "gguf").getByText("Connection fault").waitFor();
  assert.ok(await page.isChecked("[value=gguf]"));
  assert.equal(await page.getByText("Not possible").count(), 0);

  hub.faults.portal = undefined;
  await page.getByRole("button", { name: "Try again" }).click();
  await settled(page);
  assert.equal((await quantize(page)).hash, await fromCommandAs("gguf", llama, "--name=owner/tiny"));
});

test("a job says that it waits for a server that has fallen silent", async (t) => {
  const page = await openSite(t, browser);
  const hub = await serveHub(t, llama);
  await openFromHub(page, hub, "owner/tiny");
  await settled(page);
  const sent = hub.requests
    .filter(({ origin }) => origin === "storage")
    .reduce((sum, { sent }) => sum + sent, 0);
  hub.faults.outage = { after: sent + 1000, stalls: true };
  await page.click("#start");
  await page.locator("#running").getByText("Waiting for the server").waitFor();
  assert.match(await page.textContent("#running"), /Speed…Time left…/);
  await page.click("#cancel");
  await page.locator("#start:enabled").waitFor();
});

test("a purpose that is not possible has its whole advice, and the choice of another is told", async (t) => {
  const broken = saveLlama("broken");
  save("broken/tokenizer.json", JSON.stringify({ model: { type: "WordLevel", vocab: { a: 0 } } }));
  const page = await openSite(t, browser);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.setInputFiles("#folder", broken);
  const note = page.getByText(
    "cannot become a GGUF file, so a checkpoint for transformers was chosen instead",
  );
  await note.waitFor();
  const advice = cardOf(page, "gguf").locator("small").first();
  assert.match(await advice.textContent(), /^broken\/tokenizer\.json: /);
  assert.ok(await advice.evaluate((text) => text.scrollHeight <= text.clientHeight));

  await choosePurpose(page, "gguf");
  assert.equal(await page.getByRole("alert").textContent(), await advice.textContent());
  assert.equal(await note.count(), 0);
});

test("a folder of Hugging Face's cache, whose links the browser skips, is explained", async (t) => {
  const hash = "0123456789abcdef".repeat(4);
  saveModel(`models--owner--tiny/blobs/${hash}`, { a: wave(64) });
  const snapshot = place("models--owner--tiny/snapshots/0123");
  mkdirSync(snapshot, { recursive: true });
  symlinkSync(`../../blobs/${hash}`, `${snapshot}/model.safetensors`);

  // Playwright would list the folder itself, so the browser is given the path as its own dialog gives it.
  const choose = async (page, path) => {
    const session = await browser.context.newCDPSession(page);
    const { result } = await session.send("Runtime.evaluate", {
      expression: "document.querySelector('#folder')",
    });
    await session.send("DOM.setFileInputFiles", { objectId: result.objectId, files: [path] });
  };
  for (const open of [drop, choose]) {
    for (const folder of [snapshot, place("models--owner--tiny")]) {
      const page = await openSite(t, browser);
      await open(page, folder);
      await page.getByText(/the browser skips links.*type the model’s id/).waitFor();
    }
  }
});

test("an example goes to the mirror, with the token", async (t) => {
  const page = await openSite(t, browser);
  const hub = await serveHub(t, llama);
  const elsewhere = [];
  const isElsewhere = ({ origin }) => ![page.server.url, hub.url].includes(origin);
  await page.route(isElsewhere, (route) => route.abort(void elsewhere.push(route.request().url())));
  await setMirror(page, hub);
  await page.getByLabel("Token").fill("secret");
  await page.getByRole("button", { name: "gpt2" }).click();
  await page.getByRole("alert").waitFor();
  assert.match(hub.requests[0].path, /openai-community\/gpt2/);
  assert.equal(hub.requests[0].authorization, "Bearer secret");
  assert.deepEqual(elsewhere, []);
});

test("the token's field unfolds for a model that needs one", async (t) => {
  const page = await openSite(t, browser);
  const hub = await serveHub(t, llama);
  hub.faults.gate = "secret";
  await setMirror(page, hub);
  await page.getByText("Revision, token or mirror").click();
  assert.ok(await page.getByLabel("Token").isHidden());
  await page.getByLabel("Model id").fill("owner/tiny");
  await page.keyboard.press("Enter");
  await page.locator("[name=token]:focus").waitFor();
  await page.keyboard.type("secret");
  await page.keyboard.press("Enter");
  await page.getByText("Architecturellama").waitFor();
});

test("a tensor that the scheme cannot take can be given another", async (t) => {
  const source = saveModel("odd.safetensors", { even: wave(640), odd: wave(630) }, { odd: [10, 63] });
  const page = await openSite(t, browser);
  await drop(page, source);
  await openOptions(page);
  await page.selectOption("#scheme", "embedding4");
  await page.locator("#tensors tr", { hasText: /^odd.*kept: / }).waitFor();
  await page.getByLabel("Override for odd").selectOption("nf4");
  assert.equal(
    (await quantize(page)).hash,
    await fromCommand(source, "--scheme=embedding4", "--set=odd=nf4"),
  );
});

test("a wrong importance matrix can be removed", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, llama);
  await openOptions(page);
  await page.setInputFiles("#imatrix", sample);
  await page.getByRole("alert").getByText("not an importance matrix").waitFor();
  await page.getByRole("button", { name: "Remove the importance matrix" }).click();
  await settled(page);
  assert.equal(await page.inputValue("#imatrix"), "");
  assert.equal((await quantize(page)).hash, await fromCommandAs("gguf", llama));
});
