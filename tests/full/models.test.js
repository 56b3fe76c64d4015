import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import {
  fewbits,
  fromCommand,
  fromCommandAs,
  place,
  saveLlama,
  saveModel,
  smollm2,
  wave,
} from "../support/models.js";
import { checkWithPython, needsPython } from "../support/python.js";
import { choosePurpose, drop, exposeMemory, openSite, quantize, wasmMebibytes } from "../support/site.js";

const browser = await launch();
after(browser.close);

const model = join(smollm2, "model.safetensors");

for (const scheme of ["nf4", "blockwise8"]) {
  test(`SmolLM2 as ${scheme} has one SHA-256 from the command and the page`, async (t) => {
    const expected = await fromCommand(model, "--scheme", scheme, "--threads=1");
    t.diagnostic(expected);
    assert.equal(await fromCommand(model, "--scheme", scheme, "--threads=2"), expected);
    for (const host of ["isolated", "bare"]) {
      const page = await openSite(t, browser, { host });
      await drop(page, model);
      assert.equal((await quantize(page, scheme)).hash, expected);
      t.diagnostic(await page.innerText("#result .figures").then((text) => text.replaceAll("\n", " ")));
    }
  });

  test(`Python's safetensors opens SmolLM2 as ${scheme}, and restored`, needsPython, () =>
    checkWithPython(model, scheme),
  );
}

const widths = { rowwise: [1, 2, 4, 8], embedding: [2, 4, 8], affine: [8], feedback: [1, 2, 4, 8] };
widths.fake = Array.from({ length: 15 }, (_, index) => index + 2);

for (const scheme of Object.entries(widths).flatMap(([family, all]) => all.map((bits) => family + bits))) {
  test(`SmolLM2 as ${scheme} has one SHA-256 from the command and the page, and comes back`, async (t) => {
    const page = await openSite(t, browser);
    await drop(page, model);
    const { hash } = await quantize(page, scheme);
    t.diagnostic(hash);
    assert.equal(hash, await fromCommand(model, "--scheme", scheme));
    const restored = fewbits(
      "dequantize",
      place("command.safetensors"),
      "-o",
      place("back.safetensors"),
      "--force",
    );
    assert.equal(restored.tensors.filter((tensor) => tensor.scheme === scheme).length, 211);
    assert.deepEqual(
      fewbits("inspect", place("back.safetensors")).tensors,
      fewbits("inspect", model).tensors,
    );
  });
}

test("a tensor of more than 2^31 values, and data past 4 GiB, go through the page in 256 MiB", async (t) => {
  const path = saveModel("large.safetensors", {
    first: wave(64_000),
    huge: 2 ** 31 + 64,
    last: wave(128_000),
  });
  const page = await openSite(t, browser, { edit: exposeMemory() });
  await drop(page, path);
  assert.equal((await quantize(page, "nf4")).hash, await fromCommand(path));
  const mebibytes = await wasmMebibytes(page);
  t.diagnostic(`${mebibytes} MiB of WebAssembly memory`);
  assert.ok(mebibytes > 4 && mebibytes <= 256);
});

test("a checkpoint past 4 GiB arrives as a zip64 archive that Python accepts", needsPython, async (t) => {
  saveLlama("wide", { zeroTokens: 2 ** 22 + 1 });
  const page = await openSite(t, browser);
  await drop(page, place("wide"));
  await choosePurpose(page, "transformers");
  assert.equal(
    (await quantize(page)).hash,
    await fromCommandAs("zip", place("wide"), "--format=transformers"),
  );
  const unzip = (verb) =>
    execFileSync(process.env.PYTHON, ["-m", "zipfile", verb, place("command.zip")]).toString();
  assert.equal(unzip("--test").trim(), "Done testing");
  assert.match(unzip("--list"), /model\.safetensors .* 4295\d{6}\s+config\.json/);
});
