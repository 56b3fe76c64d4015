import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fromCommand, saveModel, wave } from "../support/models.js";
import { checkWithPython, needsPython } from "../support/python.js";
import { drop, openSite, quantize } from "../support/site.js";

const browser = await launch();
after(browser.close);

const model = process.env.FEWBITS_MODEL;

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
