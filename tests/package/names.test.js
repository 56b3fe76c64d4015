// What the names of outputs and the ids of models mean, above all where the package takes more than the command.
import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { extname } from "node:path";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { serveHub } from "../support/hub.js";
import {
  fewbits,
  fromCommand,
  fromCommandAs,
  place,
  saveLlama,
  saveModel,
  sha256,
  wave,
} from "../support/models.js";
import { listen } from "../support/server.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const llama = saveLlama("llama");
const expected = {
  fewbits: await fromCommand(llama),
  gguf: await fromCommandAs("gguf", llama),
  archive: await fromCommandAs("zip", llama, "--format=transformers"),
};

async function written(name, options) {
  await engine.quantizeModel(llama, { ...options, output: place(name) });
  return sha256(place(name));
}

/** A hub that has the model under any id. */
async function serveMirror(t) {
  const hub = await serveHub(t, llama);
  const mirror = await listen((request, response) => {
    const path = request.url.replace(/^(\/api\/models)?\/[^/]+\/[^/]+/, "$1/owner/tiny");
    response.writeHead(307, { Location: hub.url + path }).end();
  });
  t.after(mirror.close);
  return { endpoint: mirror.url, requests: hub.requests };
}

/** Runs the rest of a test in the folder of the models. */
function workAmongModels(t) {
  const earlier = process.cwd();
  process.chdir(place(""));
  t.after(() => process.chdir(earlier));
}

test("the format is the one named, else that of the output's ending, else that of the scheme", async () => {
  assert.equal(await written("named.gguf", { format: "fewbits" }), expected.fewbits);
  assert.equal(await written("named.zip", { format: "gguf" }), expected.gguf);
  assert.equal(await written("ending.GGUF"), expected.gguf);
  assert.equal(await written("ending.zip", { scheme: "nf4" }), expected.archive);
  assert.equal(await written("scheme.bin", { scheme: "q4_k" }), expected.gguf);
  assert.equal(await written("nothing.bin"), expected.fewbits);
  await assert.rejects(written("both.safetensors", { scheme: "q4_k" }), /needs the format gguf/);
});

test("a name need not be valid Unicode", async () => {
  assert.equal(await written("\ud800.gguf"), expected.gguf);
});

test("a checkpoint is an archive if the text of its path ends in .zip", async () => {
  assert.equal(await written(".zip"), expected.archive);
  await engine.quantizeModel(llama, { format: "transformers", output: `${place("folder.zip")}/` });
  assert.ok(statSync(place("folder.zip")).isDirectory());
});

test("a checkpoint is an archive wherever no folder can be", async () => {
  const { size } = statSync(place("command.zip"));
  for (const options of [
    { format: "transformers" },
    { format: "transformers", output: { kind: "file", name: "checkpoint" } },
    { output: { kind: "file", name: "checkpoint.zip" } },
  ]) {
    const plan = await engine.plan(llama, options);
    assert.equal(plan.files, undefined);
    assert.equal(plan.outputBytes, size);
  }
});

test("a file that the engine keeps has its format's extension", async () => {
  for (const [options, extension] of [
    [{}, ".safetensors"],
    [{ scheme: "q5_k" }, ".gguf"],
    [{ scheme: "int8" }, ".zip"],
    [{ scheme: "nf4", format: "transformers" }, ".zip"],
  ]) {
    const { file } = await engine.quantizeModel(llama, options);
    assert.equal(extname(file.name), extension);
  }
});

test("a name that promises a format we do not write is refused, and a doubtful one is warned of", async () => {
  for (const call of ["plan", "quantizeModel"]) {
    const warningsFor = async (name, options) =>
      (await engine[call](llama, { ...options, output: place(name) })).warnings;
    await assert.rejects(warningsFor("x.tflite"), { code: "invalid-option", message: /promises LiteRT/ });
    assert.match((await warningsFor("asked.onnx", { format: "fewbits" })).join(), /promises ONNX, but/);
    assert.match((await warningsFor("x.ggfu")).join(), /tells no format/);
    assert.deepEqual(await warningsFor("x.safetensors"), []);
  }
  assert.ok(!existsSync(place("x.tflite")));
});

test("dequantizeModel writes safetensors, under any name that promises nothing else", async () => {
  await written("packed.safetensors");
  const restore = (name) => engine.dequantizeModel(place("packed.safetensors"), { output: place(name) });
  await assert.rejects(restore("plain.gguf"), { code: "invalid-option", message: /writes safetensors/ });
  assert.ok(!existsSync(place("plain.gguf")));
  assert.match((await restore("plain.bin")).warnings.join(), /writes safetensors/);
  fewbits("dequantize", place("packed.safetensors"), "-o", place("plain.safetensors"));
  assert.equal(await sha256(place("plain.bin")), await sha256(place("plain.safetensors")));
});

test("a model is named after its id, which on a mirror may have -- in it", async (t) => {
  const { endpoint } = await serveMirror(t);
  for (const [id, name] of [
    ["_Owner/tiny-1.5", "_Owner/tiny-1.5"],
    // As in the hub's cache, `--` is read as a slash.
    ["group--owner/tiny", "group/owner/tiny"],
  ]) {
    await engine.quantizeModel(id, { endpoint, output: place("by-id.gguf") });
    assert.equal(await sha256(place("by-id.gguf")), await fromCommandAs("gguf", llama, `--name=${name}`));
  }
});

test("what is not an id is a path, and takes no revision", async (t) => {
  const { endpoint, requests } = await serveMirror(t);
  workAmongModels(t);
  for (const path of ["tiny.bin", "a/b/c", "./a", "-a/b", "a/.b", "a/b c", "a/b.GGUF", "a/b.index.json"]) {
    await assert.rejects(engine.inspect(path, { endpoint }), { code: "not-found", file: place(path) });
    await assert.rejects(engine.inspect(path, { endpoint, revision: "main" }), /needs a model id/);
  }
  await assert.rejects(engine.inspect(["owner/tiny"], { endpoint }), { code: "not-found" });
  await assert.rejects(engine.inspect("http://", { endpoint }), { code: "invalid-option" });
  assert.deepEqual(requests, []);
});

test("a mistyped path that could be an id is named as both", async (t) => {
  const hub = await serveHub(t, llama);
  workAmongModels(t);
  await assert.rejects(engine.inspect("lama", { endpoint: hub.url }), {
    code: "not-found",
    message: /the hub has no such model.*nor is there a file or folder .*lama/,
  });
});

test("a link can name a subfolder, and a file's link needs no API", async (t) => {
  saveLlama("nested/text");
  saveModel("nested/model.safetensors", { w: wave(64) });
  const hub = await serveHub(t, place("nested"));
  const options = { endpoint: hub.url };
  const link = `${hub.url}/owner/tiny/tree/main/text`;
  assert.deepEqual(await engine.parseLink(link, options), {
    id: "owner/tiny",
    revision: "main",
    path: "text",
  });
  assert.equal((await engine.inspect(link, options)).architecture, "llama");
  hub.faults.noApi = true;
  const file = `${hub.url}/owner/tiny/resolve/main/model.safetensors`;
  for (const source of [file, new URL(file), [file.replace("resolve", "blob")]])
    assert.equal((await engine.inspect(source, options)).weights, 64);
});

test("a folder goes before an id of the same name", async (t) => {
  const { endpoint, requests } = await serveMirror(t);
  workAmongModels(t);
  const folder = saveLlama("local/tiny");
  assert.deepEqual(await engine.inspect("local/tiny", { endpoint }), await engine.inspect(folder));
  assert.deepEqual(requests, []);
});
