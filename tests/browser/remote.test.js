// URLs and model ids as sources, in Node and in each browser.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { createEngine } from "fewbits";

import { BROWSERS, launch } from "../support/browser.js";
import { serveHub } from "../support/hub.js";
import { fromCommand, fromCommandAs, saveLlama } from "../support/models.js";
import { root, serve } from "../support/server.js";

const llama = saveLlama("model");
const gguf = await fromCommandAs("gguf", llama, "--name=owner/tiny");
const nf4 = await fromCommand(llama);

/** The output's SHA-256, or the error's code and message. It runs in a page too. */
async function quantize([source, options], engine = globalThis.engine) {
  try {
    const { file } = await engine.quantizeModel(source, options);
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
}

async function inNode() {
  const engine = await createEngine();
  return { run: (...call) => quantize(call, engine), close: () => engine.close() };
}

async function inBrowser(name) {
  const browser = await launch(name);
  const server = await serve({ "/": join(root, "web/dist") });
  const page = await browser.context.newPage();
  await page.goto(`${server.url}/blank`);
  await page.evaluate(
    async () => void (globalThis.engine = await (await import("/index.js")).createEngine()),
  );
  return { run: (...call) => page.evaluate(quantize, call), close: () => browser.close().then(server.close) };
}

for (const [name, options] of [["Node", {}], ...BROWSERS]) {
  describe(name, options, () => {
    let run, close;
    before(async () => ({ run, close } = await (name === "Node" ? inNode() : inBrowser(name))));
    after(() => close());

    test("an id gives the command's bytes, and its small files are fetched once", async (t) => {
      const hub = await serveHub(t, llama);
      for (const revision of [undefined, "refs/pr/1"]) {
        assert.equal(await run("owner/tiny", { endpoint: hub.url, format: "gguf", revision }), gguf);
      }
      assert.equal(hub.requests.filter(({ path }) => path.endsWith("/tokenizer.json")).length, 1);
      assert.ok(hub.requests.every(({ origin, range }) => origin === "hub" || range));
    });

    test("URLs give the command's bytes, also where their headers are hidden", async (t) => {
      const hub = await serveHub(t, llama);
      const urls = [
        "tokenizer_config.json",
        "model.safetensors?signed=1",
        "config.json",
        "tokenizer.json",
      ].map((file) => `${hub.storage}/${file}`);
      assert.equal(await run(urls, { scheme: "q4_k_m", name: "owner/tiny" }), gguf);
      hub.faults.hidesHeaders = true;
      assert.equal(await run(urls[1], {}), nf4);
    });

    test("a token opens the gate, and goes to the hub's own origin only", async (t) => {
      const hub = await serveHub(t, llama);
      hub.faults.gate = "secret";
      assert.match(await run("owner/tiny", { endpoint: hub.url }), /^access-denied: .*gated/);
      hub.requests.length = 0;
      const options = { endpoint: hub.url, token: "secret" };
      assert.deepEqual(
        [await run("owner/tiny", options), await run(`${hub.storage}/model.safetensors`, options)],
        [nf4, nf4],
      );
      const seen = new Set(hub.requests.map(({ origin, authorization }) => `${origin} ${authorization}`));
      assert.deepEqual([...seen], ["hub Bearer secret", "storage undefined"]);
    });

    test("a busy server and broken connections are borne, but not for ever", async (t) => {
      const hub = await serveHub(t, llama);
      const url = `${hub.storage}/model.safetensors`;
      Object.assign(hub.faults, { busy: 2, cut: 400_000 });
      assert.equal(await run(url, {}), nf4);
      hub.requests.length = 0;
      hub.faults.busy = Infinity;
      assert.match(await run(url, {}), /^unreachable: model\.safetensors: the server is busy/);
      assert.equal(hub.requests.length, 4);
    });

    test("what is wrong with a server is named", async (t) => {
      const hub = await serveHub(t, llama);
      const url = `${hub.storage}/model.safetensors?secret`;
      const endpoint = hub.url;
      assert.match(await run(`${hub.storage}/n%C3%B6.gguf`, {}), /^not-found: nö\.gguf: /);
      assert.match(
        await run("owner/other", { endpoint }),
        /^access-denied: owner\/other: .*check the spelling/,
      );
      assert.match(await run("owner/tiny", { endpoint, revision: "v9" }), /^not-found: .*no such revision/);
      hub.faults.changes = true;
      assert.match(await run(url, {}), /^read-failed: model\.safetensors: the file changed/);
      hub.faults.ignoresRanges = true;
      for (const source of [url, "owner/tiny"])
        assert.match(await run(source, { endpoint }), /^no-ranges: .*ignores Range/);
      if (name === "Node") return;
      hub.faults.noCors = true;
      assert.match(await run(url, {}), /^unreachable: model\.safetensors: .*CORS$/);
    });
  });
}
