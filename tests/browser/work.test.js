// The page keeps the user's work: choices, measured errors and results.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import {
  fewbits,
  fromCommand,
  fromCommandAs,
  sample,
  save,
  saveImatrix,
  saveLlama,
  sha256,
  wave,
} from "../support/models.js";
import { choosePurpose, download, drop, openOptions, openSite, quantize } from "../support/site.js";
import { blockSizeField, kilobytes, pointOf, runJob, saveZeros, settled, until } from "./page.js";

const browser = await launch();
after(browser.close);

const llama = saveLlama("llama");
const large = saveZeros("large.safetensors", 2 ** 33);

const entries = (page) => page.locator("#results li");
const namesInList = (page) => entries(page).locator("strong").allTextContents();

async function downloadFromList(page, name) {
  const button = page.getByRole("button", { name: `Download ${name}` });
  const [file] = await Promise.all([page.waitForEvent("download"), button.click()]);
  assert.equal(file.suggestedFilename(), name);
  return sha256(await file.path());
}

/** Until the browser's storage holds so many results. */
function waitForStored(page, count) {
  const holds = async (count) => {
    const parent = await (await navigator.storage.getDirectory()).getDirectoryHandle("fewbits");
    const [folder] = await Array.fromAsync(parent.values());
    return (await Array.fromAsync(folder.keys())).length === count;
  };
  return until(page, holds, count);
}

/** Whether a reload asks first. If it does, the answer is to stay. */
async function asksBeforeReload(page) {
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss().then(() => true));
  const reloaded = page.waitForEvent("load").then(() => false);
  await page.evaluate(() => void setTimeout(() => location.reload()));
  return Promise.race([asked, reloaded]);
}

test("each purpose and each scheme keeps its options and overrides", async (t) => {
  const imatrix = saveImatrix("imatrix.gguf", "blk.0.attn_q.weight", wave(256).map(Math.abs));
  const page = await openSite(t, browser);
  const override = page.getByLabel("Override for layers.0.mlp.up_proj.weight");
  await drop(page, llama);
  await openOptions(page);
  await page.setInputFiles("#imatrix", imatrix);
  await page.getByLabel("Model name").fill("mine");
  await override.selectOption("q8_0");

  await choosePurpose(page, "fewbits");
  await openOptions(page);
  assert.equal(await override.inputValue(), "");
  await blockSizeField(page).fill("128");
  await page.selectOption("#scheme", "fp4");
  assert.equal(await blockSizeField(page).inputValue(), "");
  await page.selectOption("#scheme", "nf4");

  await choosePurpose(page, "gguf");
  await openOptions(page);
  assert.equal(await page.getByLabel("Model name").inputValue(), "mine");
  assert.match(await page.inputValue("#imatrix"), /imatrix\.gguf$/);
  assert.equal(await override.inputValue(), "q8_0");
  const flags = ["--name=mine", "--imatrix", imatrix, "--set=*up_proj*=q8_0"];
  assert.equal((await quantize(page)).hash, await fromCommandAs("gguf", llama, ...flags));

  await choosePurpose(page, "fewbits");
  assert.equal(await page.textContent(".options summary"), "Scheme and options nf4, block size 128");
  assert.equal((await quantize(page)).hash, await fromCommand(llama, "--block-size=128"));
});

test("an override after a job leaves the other errors, and the order", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, sample);
  await runJob(page);
  await page.getByRole("button", { name: "SNR" }).click();
  const table = () =>
    page
      .locator("#tensors tr")
      .evaluateAll((rows) => rows.map(({ cells }) => [cells[0].textContent, cells[5].textContent]));
  const [[worst, error], ...others] = await table();
  assert.match(error, /dB$/);

  await page.getByLabel(`Override for ${worst}`).selectOption("blockwise8");
  await page.getByText("not measured").waitFor();
  assert.deepEqual(await table(), [[worst, "not measured"], ...others]);
  await page.getByLabel(`Override for ${worst}`).selectOption("");
  await settled(page);
  assert.deepEqual(await table(), [[worst, error], ...others]);
});

test("a result and the choices outlast a picture, and the result another model", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, sample);
  await pointOf(page, "fp4").click();
  await runJob(page);
  await drop(page, save("holiday.png", "\x89PNG"));
  await page.getByRole("alert").getByText("holiday.png").waitFor();
  await page.getByRole("button", { name: "Back to sample" }).click();
  assert.equal(await page.inputValue("#scheme"), "fp4");
  assert.ok(await page.isVisible("#result"));

  await drop(page, llama);
  await page.getByText("Architecturellama").waitFor();
  assert.equal(
    await downloadFromList(page, "sample-fp4.safetensors"),
    await fromCommand(sample, "--scheme=fp4"),
  );
});

test("a reload asks first during a job, and while a result has not been downloaded", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, large);
  await page.click("#start");
  await page.locator("#running").waitFor();
  assert.equal(await asksBeforeReload(page), true);
  await page.click("#cancel");
  await page.click("#sample");
  await page.locator("#result").waitFor();
  assert.equal(await asksBeforeReload(page), true);
  await download(page);
  assert.equal(await asksBeforeReload(page), false);
});

test("a second Enter on Quantize does not cancel", async (t) => {
  const source = saveZeros("medium.safetensors", 2 ** 29);
  const page = await openSite(t, browser);
  await drop(page, source);
  await page.locator("#start:enabled").press("Enter");
  await page.locator("#running:focus").waitFor();
  await page.keyboard.press("Enter");
  assert.equal((await download(page)).hash, await fromCommand(source));
});

test("the list has each result's settings, size and error, and removing one frees its room", async (t) => {
  const page = await openSite(t, browser);
  await drop(page, sample);
  await runJob(page);
  await openOptions(page);
  await blockSizeField(page).fill("256");
  await runJob(page);
  // The same choices give the same file, which is listed once.
  await runJob(page);
  const expected = [["nf4, block size 256", "--block-size=256"], ["nf4"]].map(([settings, ...flags]) => {
    const [{ outputBytes, error }] = fewbits("compare", sample, "--scheme=nf4", ...flags);
    const figures = `${kilobytes(outputBytes)} ${error.snrDb.toFixed(1)} dB`;
    return `sample-nf4.safetensors ${settings} Only in this page${figures}DownloadRemove`;
  });
  assert.deepEqual(await entries(page).allTextContents(), expected);
  await waitForStored(page, 2);

  await entries(page).first().getByRole("button", { name: "Remove" }).click();
  await waitForStored(page, 1);
  assert.equal(await page.locator("#result").count(), 0);
  assert.equal(await downloadFromList(page, "sample-nf4.safetensors"), await fromCommand(sample));
});

test("a long list drops what has been downloaded, and nothing else", async (t) => {
  const schemes = ["nf4", "fp4", "rowwise1", "rowwise2", "rowwise4", "rowwise8", "affine8"];
  const page = await openSite(t, browser);
  await drop(page, sample);
  for (const scheme of schemes) {
    await pointOf(page, scheme).click();
    await runJob(page);
    if (scheme === "fp4") await download(page);
  }
  const left = schemes.filter((scheme) => scheme !== "fp4").map((scheme) => `sample-${scheme}.safetensors`);
  assert.deepEqual(await namesInList(page), left.reverse());
  await waitForStored(page, left.length);
});

test("a job that lacks room takes that of downloaded results, and of no others", async (t) => {
  const source = saveZeros("zeros.safetensors", 2 ** 28);
  const page = await openSite(t, browser);
  const session = await browser.context.newCDPSession(page);
  // Chromium reserves 67 MB for a result of 38 MB. The site and one of them fit, and a second does not.
  await session.send("Storage.overrideQuotaForOrigin", { origin: page.server.url, quotaSize: 9e7 });
  await drop(page, source);
  await runJob(page);
  await openOptions(page);
  await page.selectOption("#scheme", "fp4");
  await page.click("#start");
  await page.getByRole("alert").getByText("To make room, download or remove one of the results").waitFor();
  assert.equal(await downloadFromList(page, "zeros-nf4.safetensors"), await fromCommand(source));

  assert.equal((await quantize(page)).hash, await fromCommand(source, "--scheme=fp4"));
  assert.match(await entries(page).last().textContent(), /zeros-nf4.*deleted here to make room/);
  await waitForStored(page, 1);
});
