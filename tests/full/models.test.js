import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fewbits, fromCommand, place, saveModel, wave } from "../support/models.js";
import { checkWithPython, needsPython } from "../support/python.js";
import { drop, openSite, quantize } from "../support/site.js";

const browser = await launch();
after(browser.close);

const model = join(process.env.FEWBITS_MODEL, "model.safetensors");

for (const scheme of ["nf4", "blockwise8"]) {
  test(`SmolLM2 as ${scheme} has one SHA-256 from the command and the page`, async (t) => {
    const expected = await fromCommand(model, "--scheme", scheme, "--threads=1");
    t.diagnostic(expected);
    assert.equal(await fromCommand(model, "--scheme", scheme, "--threads=2"), expected);
    for (const isolated of [true, false]) {
      const page = await openSite(t, browser, { isolated });
      await drop(page, model);
      assert.equal((await quantize(page, scheme)).hash, expected);
      t.diagnostic(await page.innerText("#figures").then((text) => text.replaceAll("\n", " ")));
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

test("a tensor of more than 2^31 values, and data past 4 GiB, go through the page", async (t) => {
  const path = saveModel("large.safetensors", {
    first: wave(64_000),
    huge: 2 ** 31 + 64,
    last: wave(128_000),
  });
  const page = await openSite(t, browser);
  await drop(page, path);
  assert.equal((await quantize(page, "nf4")).hash, await fromCommand(path));
});
