// The built site, in each browser.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after, before, describe, test } from "node:test";

import { BROWSERS, SLOW, launch } from "../support/browser.js";
import { serveHub } from "../support/hub.js";
import {
  filesIn,
  fromCommand,
  fromCommandAs,
  place,
  sample,
  save,
  saveFp8,
  saveImatrix,
  saveLlama,
  saveModel,
  wave,
} from "../support/models.js";
import { choosePurpose, download, openOptions, openSite, quantize } from "../support/site.js";
import { keptForOffline } from "./page.js";

const llama = saveLlama("model");
const large = saveModel("large.safetensors", { huge: 2 ** 29 });

for (const [name, options] of BROWSERS) {
  describe(name, options, () => {
    let browser;
    before(async () => (browser = await launch(name)));
    after(() => browser.close());

    for (const host of ["isolated", "plain", "bare"]) {
      test(`one click gives the command's bytes for the sample, on a host that is ${host}`, async (t) => {
        const page = await openSite(t, browser, { host });
        await page.click("#sample");
        assert.deepEqual(await download(page), {
          name: "sample-nf4.safetensors",
          hash: await fromCommand(sample),
        });
        assert.equal(await page.textContent("#sizes"), "1.77 MB → 501 kB");
        assert.match(await page.textContent("#result"), /Bits per weight4\.51Signal to noise20\.\d dB/);
        assert.match(await page.textContent(".purpose"), /needs the model's config\.json.*Not possible/);
      });
    }

    test("each purpose shows its exact size, and gives the command's bytes and the line that loads them", async (t) => {
      const page = await openSite(t, browser);
      await page.setInputFiles("#files", filesIn(llama));
      await page.getByText("Architecturellama").waitFor();
      assert.ok(await page.isChecked("[name=purpose][value=gguf]"));
      for (const [format, file, line] of [
        ["gguf", "model-q4_k_m.gguf", "llama-cli -m model-q4_k_m.gguf"],
        ["transformers", "model-nf4.zip", 'AutoModelForCausalLM.from_pretrained("./model-nf4")'],
        ["fewbits", "model-nf4.safetensors", 'await open("./model-nf4.safetensors")'],
      ]) {
        const extension = file.split(".")[1];
        const expected = { name: file, hash: await fromCommandAs(extension, llama, "--format", format) };
        const size = statSync(place(`command.${extension}`)).size.toLocaleString("en");
        assert.equal(await page.getAttribute(`[value=${format}] ~ .size`, "title"), `${size} bytes`);
        await choosePurpose(page, format);
        assert.deepEqual(await quantize(page), expected);
        assert.ok((await page.textContent("code")).includes(line));
      }
    });

    test("the options and the overrides are the command's", async (t) => {
      const page = await openSite(t, browser);
      await page.setInputFiles("#files", filesIn(llama));
      await openOptions(page);
      await page.setInputFiles("#imatrix", sample);
      await page
        .getByRole("alert")
        .getByText("sample.safetensors: this is not an importance matrix")
        .first()
        .waitFor();
      const imatrix = saveImatrix("imatrix.gguf", "blk.0.attn_q.weight", wave(256).map(Math.abs));
      await page.setInputFiles("#imatrix", imatrix);
      await page.getByLabel("Model name").fill("mine");
      await page.getByLabel("Override for layers.0.mlp.up_proj.weight").selectOption("q8_0");
      await page.getByLabel("Override for embed_tokens.weight").selectOption("keep");
      const flags = [
        "--scheme=q4_0",
        "--name=mine",
        "--imatrix",
        imatrix,
        "--set=*up_proj*=q8_0",
        "--keep=embed*",
      ];
      assert.equal((await quantize(page, "q4_0")).hash, await fromCommandAs("gguf", llama, ...flags));

      await choosePurpose(page, "fewbits");
      await openOptions(page);
      await page.selectOption("#scheme", "blockwise8");
      await page.getByRole("spinbutton", { name: "block size" }).fill("0");
      await page.getByRole("alert").getByText("the block size is 0").waitFor();
      assert.ok(await page.isDisabled("#start"));
      await page.getByRole("spinbutton", { name: "block size" }).fill("100");
      await page.getByLabel("nested").check();
      await page.getByLabel("codebook").selectOption("quantile");
      const settings = ["--scheme=blockwise8", "--block-size=100", "--nested", "--codebook=quantile"];
      assert.equal((await quantize(page)).hash, await fromCommand(llama, ...settings));
    });

    test("a job shows its progress, can be cancelled, and runs again", SLOW, async (t) => {
      const page = await openSite(t, browser);
      await page.setInputFiles("#files", large);
      await page.getByText("2.15 GB becomes 302 MB").waitFor();
      await page.click("#start");
      await page
        .locator("#running", { hasText: /Done\d+%Speed[\d.]+ .B\/sTime left\d+ \w+Threads2huge/ })
        .waitFor();
      await page.click("#cancel");
      await page.locator("#start:enabled").waitFor();
      assert.equal(await page.locator("#result, [role=alert]").count(), 0);
      assert.equal((await quantize(page)).hash, await fromCommand(large));
    });

    test("bad files are explained, and names stay text", async (t) => {
      const page = await openSite(t, browser);
      await page.setInputFiles(
        "#files",
        save("pointer.safetensors", "version https://git-lfs.github.com/spec/v1\n"),
      );
      await page.getByRole("alert").getByText("pointer.safetensors: this is a Git LFS pointer").waitFor();

      const markup = "<img src=x id=injected>.weight";
      await page.setInputFiles("#files", saveModel("nan.safetensors", { [markup]: wave(128).fill(NaN, 70) }));
      await page.click("#start");
      await page.locator("main > [role=alert]").getByText(`tensor "${markup}": value 70 is NaN`).waitFor();

      const source = saveModel("$(x) `y` 'z'.safetensors", {
        [markup]: wave(128),
        "<img src=x id=injected>*": wave(128),
      });
      await page.setInputFiles("#files", source);
      await page.getByLabel(`Override for <img src=x id=injected>*`).selectOption("keep");
      const hash = await fromCommand(source, "--keep", "*>[*]");
      assert.deepEqual(await quantize(page), { name: "x-y-z-nf4.safetensors", hash });
      assert.equal(await page.locator("#pictures h2").textContent(), `${markup} in nf4, first rows`);
      assert.equal(await page.locator("#injected").count(), 0);
    });

    test("FP8 is read with its scales, an adapter is named, and a config stays text", async (t) => {
      const page = await openSite(t, browser);
      const adapter = [
        saveModel("adapter_model.safetensors", { a: wave(64) }),
        save("adapter_config.json", "{}"),
      ];
      await page.setInputFiles("#files", adapter);
      await page.getByRole("alert").getByText("is a LoRA adapter, and needs its base model").waitFor();

      const fp8 = saveFp8("fp8/model.safetensors");
      const markup = "<img src=x id=injected>";
      await page.setInputFiles("#files", [
        fp8,
        save("fp8/config.json", JSON.stringify({ model_type: markup })),
      ]);
      await page.getByText(`Architecture${markup}`).waitFor();
      assert.equal((await quantize(page)).hash, await fromCommand(fp8));
      assert.equal(await page.locator("#injected").count(), 0);
    });

    test("a model id is read from the hub, with its token", async (t) => {
      const page = await openSite(t, browser);
      const hub = await serveHub(t, llama);
      hub.faults.gate = "secret";
      await page.getByText("Revision, token or mirror").click();
      await page.getByLabel("Mirror").fill(hub.url);
      await page.getByLabel("Model id").fill("owner/tiny");
      await page.getByRole("button", { name: "Open" }).click();
      await page.getByRole("alert").getByText("the model is gated").waitFor();
      await page.getByLabel("Token").fill("secret");
      await page.getByRole("button", { name: "Open" }).click();
      assert.deepEqual(await quantize(page), {
        name: "tiny-q4_k_m.gguf",
        hash: await fromCommandAs("gguf", llama, "--name=owner/tiny"),
      });
    });

    test("after one visit it works offline", async (t) => {
      const page = await openSite(t, browser, { host: "plain" });
      await keptForOffline(page);
      assert.ok(!page.server.requests.some((path) => /wllama-.*wasm/.test(path)));
      page.server.close();
      await page.reload();
      await page.getByText(/2 threads\.$/).waitFor();
      await page.click("#sample");
      assert.equal((await download(page)).hash, await fromCommand(sample));
      await page.locator("#tradeoff svg").waitFor();
    });
  });
}
