// URLs and model ids as sources, and sources that change, in Node and in each browser.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { after, before, describe, test } from "node:test";

import { CLIENTS, startClient } from "../support/clients.js";
import { serveHub } from "../support/hub.js";
import { fromCommand, fromCommandAs, saveLlama, saveShards } from "../support/models.js";
import { assertRidesOut } from "../support/outage.js";
import { answerRange, closedAddress, listen } from "../support/server.js";

const llama = saveLlama("model");
const gguf = await fromCommandAs("gguf", llama, "--name=owner/tiny");
const nf4 = await fromCommand(llama);

for (const [name, options] of CLIENTS) {
  describe(name, options, () => {
    let client;
    before(async () => (client = await startClient(name)));
    after(() => client.close());
    const run = (...call) => client.run(...call);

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

    test("a busy server and broken connections are borne, also where CORS hides what it demands", async (t) => {
      const hub = await serveHub(t, llama);
      const demand = name === "Node" ? {} : { "Retry-After": "3600" };
      Object.assign(hub.faults, { busy: 2, demand, cut: 700_000, hidesHeaders: true });
      assert.equal(await run(`${hub.storage}/model.safetensors`, {}), nf4);
    });

    test("a job rides out a 429 with Retry-After and a cut, says why it waits, and fetches nothing twice", (t) =>
      assertRidesOut(t, client, { demand: 1, seconds: 3 }));

    test("a wait can be cancelled, and one of over ten minutes is refused", async (t) => {
      const hub = await serveHub(t, llama);
      Object.assign(hub.faults, { busy: Infinity, demand: { RateLimit: '"api";r=0;t=290' } });
      const { outcome, waits } = await client.watch("owner/tiny", { endpoint: hub.url, givesUp: true });
      assert.match(outcome, /^cancelled: owner\/tiny: the server is busy/);
      assert.deepEqual([waits[0].seconds, waits.slice(1)], [290, [null]]);
      hub.faults.demand = { "Retry-After": "3600" };
      assert.match(await run("owner/tiny", { endpoint: hub.url }), /^unreachable: .*a wait of 60 minutes/);
      assert.equal(hub.requests.length, 2);
    });

    test("a host for weights that never answers is named, though the hub does", async (t) => {
      const hub = await serveHub(t, llama);
      hub.faults.storage = await closedAddress();
      assert.match(await run("owner/tiny", { endpoint: hub.url }), /^unreachable: .*the hub answers, but/);
    });

    test("a model whose ETag or commit changes is refused", async (t) => {
      for (const fault of [{ changes: true }, { commit: "f".repeat(40) }]) {
        const hub = await serveHub(t, llama);
        Object.assign(hub.faults, fault);
        assert.match(
          await run("owner/tiny", { endpoint: hub.url }),
          /^read-failed: owner\/tiny\/.*file changed/,
        );
      }
    });

    test("small files are held against the listing's digests, and a damaged one is not kept", async (t) => {
      const options = { format: "gguf" };
      for (const [file, before, after] of [
        ["config.json", '"num_attention_heads":4', '"num_attention_heads":2'],
        ["tokenizer.json", '"a":0,"b":1', '"a":1,"b":0'],
      ]) {
        const hub = await serveHub(t, llama);
        const whole = hub.files.get(file);
        hub.files.set(file, Buffer.from(whole.toString().replace(before, after)));
        const outcome = await run("owner/tiny", { ...options, endpoint: hub.url });
        assert.match(outcome, new RegExp(`^read-failed: owner/tiny/${file}: the file arrived damaged`));
        hub.files.set(file, whole);
        hub.faults.noDigests = true;
        assert.equal(await run("owner/tiny", { ...options, endpoint: hub.url }), gguf);
      }
    });

    test("a captive portal is named, whatever it answers for", async (t) => {
      for (const portal of [/./, /config\.json/, /safetensors/]) {
        const hub = await serveHub(t, llama);
        Object.assign(hub.faults, { portal, noDigests: true });
        assert.match(
          await run("owner/tiny", { endpoint: hub.url, format: "gguf" }),
          /^read-failed: .*web page.*captive portal/,
        );
      }
      const hub = await serveHub(t, llama);
      hub.faults.portal = /./;
      assert.match(await run(`${hub.storage}/model.safetensors`), /^read-failed: .*captive portal/);
    });

    test("an id without an owner, and links to a model or its file, name the model", async (t) => {
      const { url: endpoint } = await serveHub(t, llama);
      assert.equal(await run("tiny", { endpoint }), nf4);
      for (const source of [
        "owner/tiny/",
        "huggingface.co/owner/tiny",
        `${endpoint}/owner/tiny/tree/refs%2Fpr%2F1`,
        `${endpoint}/owner/tiny/blob/main/model.safetensors`,
        `${endpoint}/owner/tiny/resolve/main/config.json?download=true`,
      ]) {
        assert.equal(await run(source, { endpoint, format: "gguf" }), gguf, source);
      }
      assert.match(await run(`${endpoint}/owner/tiny/tree/v9`, { endpoint }), /no such revision/);
      assert.match(
        await run(`${endpoint}/owner/tiny/blob/main/a.gguf`, { endpoint }),
        /^not-found: .*no such file/,
      );
    });

    if (name !== "Node") {
      test("a File that is rewritten or truncated during a job fails it", async (t) => {
        for (const change of [(bytes) => bytes.fill(0, 1000), (bytes) => bytes.subarray(0, 1000)]) {
          const [first, second] = saveShards("shards");
          const bytes = readFileSync(second);
          // The second shard is at a URL, whose server makes the change once the first has been read.
          const server = await listen((request, response) => {
            const part = answerRange(request, response, bytes, { "Access-Control-Allow-Origin": "*" });
            if (part.length > 1000 && request.method === "GET")
              writeFileSync(first, change(readFileSync(first)));
            response.end(part);
          });
          t.after(server.close);
          await client.page.evaluate(() => (document.body.innerHTML = '<input type="file">'));
          await client.page.setInputFiles("input", first);
          const outcome = await client.page.evaluate(
            (url) => {
              const source = [...document.querySelector("input").files, url];
              return globalThis.engine.quantizeModel(source).then(
                () => "resolved",
                ({ code, file }) => `${code} ${file}`,
              );
            },
            `${server.url}/${basename(second)}`,
          );
          assert.equal(outcome, `read-failed ${basename(first)}`);
        }
      });
    }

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
