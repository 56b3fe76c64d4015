// Several files from one call, and the options for a file that is to be published.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { serveHub } from "../support/hub.js";
import { fewbits, fromCommandAs, place, save, saveLlama, sha256 } from "../support/models.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const llama = saveLlama("llama");
const scheme = ["q4_k_m", "q8_0"];

function emptyFolder(name) {
  mkdirSync(place(name));
  return place(name);
}

const contents = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]);

test("a set in parts has the command's names and bytes, at paths and as kept files", async () => {
  const [ours, theirs] = ["ours", "theirs"].map(emptyFolder);
  const splitSize = Math.round((await engine.plan(llama, { scheme: "q8_0" })).outputBytes * 0.8);
  const output = (folder) => join(folder, "llama-{scheme}.gguf");
  fewbits("quantize", llama, "-o", output(theirs), `--scheme=${scheme}`, `--split-size=${splitSize}`);
  const outcomes = await engine.quantizeModel(llama, { scheme, splitSize, output: output(ours) });
  assert.deepEqual(contents(ours), contents(theirs));
  assert.deepEqual(
    outcomes.map(({ files }) => files?.length),
    [undefined, 2],
  );
  assert.equal(outcomes[1].usage[0], `llama-cli -m ${join(ours, "llama-q8_0-00001-of-00002.gguf")}`);

  const kept = await engine.quantizeModel(llama, { scheme, splitSize });
  const files = kept.flatMap(({ file, parts }) => parts ?? [file]);
  const read = async (file) => [file.name, Buffer.from(await file.arrayBuffer())];
  assert.deepEqual(await Promise.all(files.map(read)), contents(theirs));
});

test("a set that fails leaves every path as it was", async () => {
  const folder = emptyFolder("failing");
  const output = join(folder, "{scheme}.gguf");
  save("failing/q4_k_m.gguf", "old");
  const occupy = () => mkdirSync(join(folder, "q8_0.gguf"), { recursive: true });
  await assert.rejects(engine.quantizeModel(llama, { scheme, output, onProgress: occupy }), /is not a file/);
  assert.deepEqual(readdirSync(folder), ["q4_k_m.gguf", "q8_0.gguf"]);
  assert.equal(readFileSync(join(folder, "q4_k_m.gguf"), "utf8"), "old");
  await assert.rejects(engine.quantizeModel(llama, { scheme, output: place("x.gguf") }), /\{scheme\}/);
  await assert.rejects(engine.plan(llama, { scheme: "q4_k_m,q8_0" }), /an array/);
});

test("keys, a template and a tokenizer give the command's bytes", async (t) => {
  const text = "{{ messages[0] }}";
  const template = save("template.jinja", text);
  const flags = [
    "--metadata=general.tags=a,b",
    "--metadata=general.version=2",
    `--chat-template=${template}`,
  ];
  const expected = await fromCommandAs("gguf", llama, ...flags, "--name=same");

  const bare = saveLlama("bare");
  renameSync(join(bare, "tokenizer.json"), place("moved.json"));
  const { url: endpoint } = await serveHub(t, llama);
  const options = { name: "same", metadata: { "general.tags": ["a", "b"], "general.version": 2 }, endpoint };
  const tokenizers = [llama, "owner/tiny", new Blob([readFileSync(place("moved.json"))])];
  for (const [index, chatTemplate] of [template, text, new Blob([text])].entries()) {
    const output = place("out.gguf");
    await engine.quantizeModel(bare, { ...options, chatTemplate, tokenizer: tokenizers[index], output });
    assert.equal(await sha256(output), expected);
  }
});
