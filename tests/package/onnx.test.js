// ONNX through the package, in Node.
import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { serveHub } from "../support/hub.js";
import { fromCommandAs, place, sample, save, saveGraph, sha256 } from "../support/models.js";

const engine = await createEngine({ threads: 2 });
after(() => engine.close());

const graph = saveGraph("mini/onnx/model.onnx", "model.onnx_data");
save("mini/config.json", "{}");
save("mini/tokenizer.json", "{}");
const folder = place("mini");
const hashOf = async ({ file }) => sha256(save("kept", Buffer.from(await file.arrayBuffer())));

test("a layer outlasts the change to the module that reads ONNX", async () => {
  const layer = await engine.createLinear(new Float32Array([1, 0, 0, 1]), { shape: [2, 2] });
  await assert.rejects(engine.plan(sample, { format: "onnx" }), {
    code: "unsupported-model",
    message: /optimum-cli/,
  });
  const { format, tensors } = await engine.inspect(graph);
  assert.deepEqual([format, tensors[0].node, engine.threads], ["onnx", "/dense/MatMul", 2]);
  assert.equal((await layer.forward(new Float32Array([1, 2]))).length, 2);
});

test("a path, a Blob and an id give the command's bytes, in each scheme", async (t) => {
  const hub = await serveHub(t, folder);
  const blob = new Blob([readFileSync(saveGraph("whole.onnx"))]);
  for (const scheme of engine.formats.find(({ name }) => name === "onnx").schemes) {
    const expected = await fromCommandAs("onnx", folder, "--scheme", scheme);
    for (const source of [folder, graph, blob, "owner/tiny"]) {
      const result = await engine.quantizeModel(source, { scheme, endpoint: hub.url });
      assert.match(result.file.name, new RegExp(`-${scheme}\\.onnx$`));
      assert.equal(await hashOf(result), expected);
    }
  }
  assert.equal((await engine.compare(folder)).length, 4);
});

test("the name or the option makes a folder, an archive or further files", async () => {
  await engine.quantizeModel(graph, { format: "onnx", output: place("small") });
  assert.ok(
    existsSync(place("small/onnx/model_quantized.onnx")) && existsSync(place("small/tokenizer.json")),
  );

  const expected = await fromCommandAs("zip", folder);
  const zipped = await engine.quantizeModel(folder, { format: "onnx", zip: true });
  assert.deepEqual([zipped.file.name, await hashOf(zipped)], ["mini-nbits8.zip", expected]);
  await engine.quantizeModel(folder, { output: place("small.zip") });
  assert.equal(await sha256(place("small.zip")), expected);

  const { files } = await engine.quantizeModel(folder, { output: place("split.onnx"), splitSize: 4200 });
  assert.deepEqual(
    files.map(({ name }) => existsSync(place(name)) && name),
    ["split.onnx", "split.onnx_data"],
  );
});

test("external data is never replaced, and no link leads out of the folder", async () => {
  const source = saveGraph("linked/model.onnx", "data.onnx");
  await assert.rejects(engine.quantizeModel(source, { output: place("linked/data.onnx") }), {
    code: "invalid-option",
  });
  renameSync(place("linked/data.onnx"), place("elsewhere"));
  await assert.rejects(engine.plan(source), { code: "incomplete-model" });
  symlinkSync(place("elsewhere"), place("linked/data.onnx"));
  await assert.rejects(engine.plan(source), {
    code: "read-failed",
    message: /link out of the model's folder/,
  });
});
