// An adapter as the source, and the ways to its base.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { serveHub } from "../support/hub.js";
import { filesIn, fromCommandAs, place, saveAdapter, saveLlama, sha256 } from "../support/models.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const llama = saveLlama("llama");
const expected = await fromCommandAs(
  "gguf",
  saveAdapter("lost", "/elsewhere/llama"),
  "--base",
  llama,
  "--name=same",
);

async function made(source, options) {
  await engine.quantizeModel(source, { output: place("out.gguf"), name: "same", ...options });
  return sha256(place("out.gguf"));
}

test("a base that is given, as a path or as files, gives the command's bytes", async () => {
  assert.notEqual(expected, await fromCommandAs("gguf", llama, "--name=same"));
  assert.equal(await made(place("lost"), { base: llama }), expected);
  const asFiles = (folder) => filesIn(folder).map((path) => new File([readFileSync(path)], basename(path)));
  assert.equal(await made(asFiles(place("lost")), { base: asFiles(llama) }), expected);
});

test("an adapter with patterns, which only the full module reads, gives the command's bytes", async () => {
  const patterned = saveAdapter("patterned", llama, { alpha_pattern: { "(up|down)_proj": 64 } });
  const ofCommand = await fromCommandAs("gguf", patterned, "--name=same");
  assert.notEqual(ofCommand, expected);
  assert.equal(await made(patterned), ofCommand);
});

test("the base that an adapter names is found on the disk, or on the hub", async (t) => {
  assert.equal(await made(saveAdapter("local", llama)), expected);
  const { url } = await serveHub(t, llama);
  // The file records a base that is an id.
  const remote = saveAdapter("remote", "owner/tiny");
  assert.equal(
    await made(remote, { endpoint: url }),
    await fromCommandAs("gguf", remote, "--base", llama, "--name=same"),
  );
  assert.deepEqual((await engine.inspect(place("remote"))).adapter, { base: "owner/tiny", revision: null });
});

test("a base that is not found, or is only named by an address, is asked for", async (t) => {
  const hub = await serveHub(t, llama);
  const options = { endpoint: hub.url };
  const asks = { message: /option "base"/ };
  await assert.rejects(made(place("lost"), options), { code: "no-model", ...asks });
  await assert.rejects(made(saveAdapter("linked", `${hub.url}/owner/tiny`), options), asks);
  assert.deepEqual(hub.requests, []);
  await assert.rejects(made(saveAdapter("gone", "owner/gone"), options), asks);
  await assert.rejects(made(llama, { base: llama }), { code: "invalid-option" });
});

test("an adapter on the hub cannot name a folder on this machine", async (t) => {
  const { url } = await serveHub(t, saveAdapter("published", llama));
  await assert.rejects(made("owner/tiny", { endpoint: url }), { code: "no-model" });
  assert.equal(await made("owner/tiny", { endpoint: url, base: llama }), expected);
});

test("no output replaces the base", async () => {
  const output = join(llama, "model.safetensors");
  const before = await sha256(output);
  await assert.rejects(engine.quantizeModel(place("lost"), { base: llama, output }));
  assert.equal(await sha256(output), before);
});
