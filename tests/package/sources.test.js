// Sources in Node: which files belong to them, and what happens when those change under a job.
import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { serveHub } from "../support/hub.js";
import { place, save, saveLlama, saveModel, saveShards, wave } from "../support/models.js";
import { answerRange, listen } from "../support/server.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const output = place("out.safetensors");
const llama = saveLlama("llama");
const CHANGED = { code: "read-failed", message: /changed/ };

/** Holds a job on these shards after the first has been read, while `change` runs. The second is at a URL, to that end. */
async function quantizeDuring(t, [first, second], change, toSource = (path) => path) {
  const bytes = fs.readFileSync(second);
  let pending = change;
  const server = await listen((request, response) => {
    const part = answerRange(request, response, bytes, {});
    if (part.length > 1000) pending = void pending?.(first);
    response.end(part);
  });
  t.after(server.close);
  return engine.quantizeModel([await toSource(first), `${server.url}/${second}`], {
    output,
  });
}

const overwrite = (path) => fs.writeFileSync(path, fs.readFileSync(path).fill(0, 1000), { flag: "r+" });
const changes = {
  replaced(path) {
    fs.copyFileSync(path, `${path}.new`);
    fs.renameSync(`${path}.new`, path);
  },
  rewritten: overwrite,
  "rewritten with its time set back"(path) {
    overwrite(path);
    fs.utimesSync(path, 1000, 1000);
  },
  truncated: (path) => fs.truncateSync(path, 1000),
  grown: (path) => fs.appendFileSync(path, "more"),
  removed: (path) => fs.rmSync(path),
};
for (const [name, change] of Object.entries(changes)) {
  test(`a shard that is ${name} during a job fails it, and leaves no output`, async (t) => {
    const shards = saveShards("shards");
    fs.utimesSync(shards[0], 1000, 1000);
    await assert.rejects(quantizeDuring(t, shards, change), { ...CHANGED, file: shards[0] });
    assert.ok(!fs.existsSync(output));
  });
}

test("so does a Blob's file", async (t) => {
  const toFile = async (path) => new File([await fs.openAsBlob(path)], path);
  await assert.rejects(quantizeDuring(t, saveShards("shards"), changes.grown, toFile), CHANGED);
});

test("a new mode or a new link is no change", async (t) => {
  await quantizeDuring(t, saveShards("shards"), (path) => {
    fs.chmodSync(path, 0o600);
    fs.linkSync(path, place("link"));
  });
  fs.rmSync(output);
});

test("a URL that changes under its last answer fails the job", async (t) => {
  const bytes = fs.readFileSync(saveModel("one.safetensors", { w: wave(6400) }));
  let version = 1;
  const server = await listen((request, response) => {
    const part = answerRange(request, response, bytes, { ETag: `"${version}"` });
    if (part.length > 1000) version = 2;
    response.end(part);
  });
  t.after(server.close);
  await assert.rejects(engine.quantizeModel(`${server.url}/one.safetensors`, { output }), CHANGED);
});

test("a hub that goes away between two calls is waited for", async (t) => {
  const hub = await serveHub(t, llama);
  await engine.inspect("owner/tiny", { endpoint: hub.url });
  hub.close();
  // A host that never answered is given up before a pause of two seconds.
  const controller = new AbortController();
  const onProgress = ({ waiting }) => waiting?.seconds === 2 && controller.abort();
  const options = { endpoint: hub.url, onProgress, signal: controller.signal };
  await assert.rejects(engine.plan("owner/tiny", options), { name: "AbortError" });
});

test("a model's own subfolders are listed whole, and of others the config", async (t) => {
  const folder = saveLlama("chat");
  const template = save("chat/additional_chat_templates/tools.jinja", "{{ tools }}");
  const config = join(saveLlama("chat/checkpoint-500"), "config.json");
  const { list } = await import("../../web/dist/node/folders.js");
  // The hub lists every file, so it shows what the disk must give.
  const { url: endpoint } = await serveHub(t, folder);
  const expected = await engine.plan("owner/tiny", { format: "transformers", output: "copy", endpoint });
  for (const source of [folder, join(folder, "model.safetensors")]) {
    const { files } = await list(source, (name) => name === "additional_chat_templates");
    const below = files.map(({ path }) => path).filter((path) => dirname(path) !== folder);
    assert.deepEqual(below, [template, config]);
    assert.deepEqual(
      (await engine.plan(source, { format: "transformers", output: "copy" })).files,
      expected.files,
    );
  }
});

test("a subfolder is never taken for the model, and a Trainer's are named", async () => {
  await engine.quantizeModel(llama, { output: save("mixed/model.gguf", "") });
  saveModel("mixed/2_Dense/model.safetensors", { w: wave(64) });
  assert.equal((await engine.inspect(place("mixed"))).format, "gguf");
  await assert.rejects(engine.inspect(dirname(saveLlama("run/checkpoint-500"))), /checkpoint-500/);
});
