// The engine's API, in Node.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { openAsBlob, readFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { createEngine } from "fewbits";
import { open } from "fewbits/decode";

import {
  fewbits,
  filesIn,
  fromCommand,
  fromCommandAs,
  place,
  sample,
  save,
  saveFp8,
  saveLlama,
  saveModel,
  saveRaw,
  sha256,
  wave,
} from "../support/models.js";
import { root } from "../support/server.js";

const engine = await createEngine({ threads: 2 });
after(() => engine.close());

const llama = saveLlama("llama");
const large = saveModel("large.safetensors", { huge: 2 ** 31 });
const drafts = () => readdirSync(place("")).filter((name) => name.startsWith(".fewbits"));
const distance = (a, b) => Math.hypot(...a.map((value, index) => value - b[index])) / Math.hypot(...b);

test("every kind of source gives the command's bytes", async () => {
  assert.deepEqual([engine.threads, engine.fallback], [2, undefined]);
  const expected = await fromCommandAs("gguf", llama);
  const weights = join(llama, "model.safetensors");
  const output = place("out.gguf");
  const files = await Promise.all(
    readdirSync(llama).map(async (name) => new File([await openAsBlob(join(llama, name))], `llama/${name}`)),
  );
  for (const source of [llama, weights, pathToFileURL(weights), filesIn(llama).reverse(), files]) {
    await engine.quantizeModel(source, { output });
    assert.equal(await sha256(output), expected);
  }
});

test("FP8 is read with its scales, and what we do not read is named", async () => {
  const fp8 = saveFp8("fp8.safetensors");
  await engine.quantizeModel(fp8, { output: place("from-fp8.safetensors") });
  assert.equal(await sha256(place("from-fp8.safetensors")), await fromCommand(fp8));
  const values = await (await open(place("from-fp8.safetensors"))).get("a.weight");
  assert.deepEqual(
    [0, 127, 128, 256, 511].map((index) => values[index]),
    [2, 2, 3, 2, 3],
  );

  const empty = { dtype: "I32", shape: [0], data_offsets: [0, 0] };
  for (const [source, code, message] of [
    [saveRaw("gptq.safetensors", { "a.qweight": empty, "a.g_idx": empty }), "already-quantized", /GPTQ/],
    [join(saveModel("lora/adapter_model.safetensors", { a: wave(64) }), ".."), "no-model", /LoRA/],
    [save("model.onnx", "\b\b\x12\x07pytorch"), "truncated", /no ONNX model/],
    [saveRaw("deep.safetensors", "[".repeat(1e6)), "too-large", /levels of JSON/],
    [saveRaw("long.safetensors", `{"a":{"shape":[${"1,".repeat(2 ** 24)}1]}}`), "too-large", /values/],
  ]) {
    await assert.rejects(engine.plan(source), { code, message });
  }
});

test("a checkpoint is a folder, or a zip archive by its name", async () => {
  const output = place("ours");
  const theirs = place("theirs");
  const options = { format: "transformers", scheme: "int8", output, measure: false };
  const plan = await engine.plan(llama, options);
  assert.deepEqual(await engine.quantizeModel(llama, options), plan);
  assert.deepEqual(plan, fewbits("quantize", llama, "-o", theirs, "--format=transformers", "--scheme=int8"));
  assert.deepEqual(
    await Promise.all(filesIn(output).map(sha256)),
    await Promise.all(filesIn(theirs).map(sha256)),
  );
  await assert.rejects(engine.quantizeModel(llama, options), /is not an empty folder/);
  await engine.quantizeModel(llama, { output: place("ours.ZIP") });
  assert.equal(await sha256(place("ours.ZIP")), await fromCommandAs("zip", llama, "--format=transformers"));
});

test("inspect, compare and dequantizeModel give what the command does", async () => {
  assert.deepEqual(await engine.inspect(llama), fewbits("inspect", llama));
  const schemes = ["q4_0", "nf4", "int8"];
  assert.deepEqual(
    await engine.compare(llama, { schemes, nested: true }),
    fewbits("compare", llama, `--scheme=${schemes}`, "--nested"),
  );

  const { file } = await engine.quantizeModel(sample);
  assert.equal((await engine.inspect(file)).format, "fewbits");
  await engine.dequantizeModel(file, { output: place("back.safetensors"), dtype: "f16", skip: ["*q_proj*"] });
  await fromCommand(sample);
  fewbits(
    "dequantize",
    place("command.safetensors"),
    "-o",
    place("expected.safetensors"),
    "--dtype=f16",
    "--skip=*q_proj*",
  );
  assert.equal(await sha256(place("back.safetensors")), await sha256(place("expected.safetensors")));
  await engine.release(file);
  await assert.rejects(engine.inspect(file), { code: "read-failed" });
});

test("a sample and a preview read little of a large model", async () => {
  let read;
  const onProgress = ({ total }) => (read = total);
  const [{ outputBytes }] = await engine.compare(large, { schemes: ["nf4"], sample: 1e5, onProgress });
  assert.deepEqual([outputBytes, read < 5e5], [(await engine.plan(large)).outputBytes, true]);

  const name = "layers.0.mlp.up_proj.weight";
  const { before, after, ...layout } = await engine.preview(llama, name, { blockSize: 32 });
  assert.deepEqual(layout, { columns: 256, groupSize: 32 });
  assert.deepEqual(before, await (await open(join(llama, "model.safetensors"))).get(name));
  assert.deepEqual(after, await engine.dequantize(await engine.quantize(before, { blockSize: 32 })));
});

test("a tensor goes through every scheme and back", async () => {
  const values = wave(512);
  for (const { name: scheme } of engine.schemes) {
    const packed = await engine.quantize(values, { scheme, shape: [2, 256] });
    // A Buffer's memory is shared with others, and must not be taken away from them.
    const restored = await engine.dequantize({
      bytes: Buffer.concat([Buffer.alloc(3), packed.bytes]).subarray(3),
    });
    assert.ok(distance(restored, values) < (/[12]$|^q2_k/.test(scheme) ? 0.9 : 0.2), scheme);
  }
  await assert.rejects(engine.quantize(wave(100), { scheme: "q4_0" }), /multiple of 32/);
});

test("a linear layer comes near the product in floats, from floats or from affine8", async () => {
  const weights = wave(40 * 100);
  const batch = wave(307).subarray(7);
  const bias = Float32Array.from({ length: 40 }, (_, i) => i / 400);
  const expected = Float32Array.from({ length: 120 }, (_, cell) => {
    const row = Math.floor(cell / 40);
    const output = cell % 40;
    return weights
      .subarray(100 * output, 100 * output + 100)
      .reduce((sum, weight, i) => sum + weight * batch[100 * row + i], bias[output]);
  });
  const packed = await engine.quantize(weights, {
    scheme: "affine8",
    shape: [40, 100],
    perChannel: true,
    symmetric: true,
  });
  const layer = await engine.createLinear(weights, { shape: [40, 100], bias });
  const same = await engine.createLinear(packed, { bias });
  assert.deepEqual([same.outputs, same.inputs], [40, 100]);
  assert.ok(distance(await layer.forward(batch), expected) < 0.01);
  assert.deepEqual(await same.forward(batch), await layer.forward(batch));

  await assert.rejects(layer.forward(wave(150)), { code: "invalid-option" });
  await assert.rejects(layer.forward(wave(100).fill(NaN)), { code: "non-finite" });
  await assert.rejects(engine.createLinear(await engine.quantize(weights)), /affine8/);
  await assert.rejects(engine.createLinear(weights, { shape: [4, 100] }), { code: "invalid-option" });
  await layer.close();
  await assert.rejects(layer.forward(batch), { code: "closed" });
});

test("what a compressor has sent and what it holds add up to what it was given", async () => {
  const [sender, receiver] = await Promise.all(
    [1, 2].map(() => engine.createCompressor({ shape: [4, 128] })),
  );
  const gradient = wave(512);
  const sent = new Float32Array(512);
  for (let step = 0; step < 50; step++) {
    const packed = await sender.compress(gradient);
    assert.equal(packed.length, 4 * (8 + 16));
    (await receiver.decompress(packed)).forEach((value, index) => (sent[index] += value / 50));
  }
  await assert.rejects(sender.compress(gradient.map(() => Infinity)), { code: "non-finite" });
  const residual = await sender.residual();
  assert.ok(
    distance(
      sent.map((value, index) => value + residual[index] / 50),
      gradient,
    ) < 1e-5,
  );
  assert.ok(distance(sent, gradient) < 0.15);
  await assert.rejects(receiver.decompress(new Uint8Array(5)), { code: "invalid-option" });
  await assert.rejects(engine.createCompressor({ shape: [2 ** 20, 2 ** 20] }), { code: "too-large" });
});

test("a job that fails or is cancelled harms nothing", async () => {
  const output = save("earlier.safetensors", "earlier");
  await assert.rejects(
    engine.quantizeModel(saveModel("nan.safetensors", { w: wave(640).fill(NaN, 600) }), { output }),
    { code: "non-finite", tensor: "w" },
  );
  const controller = new AbortController();
  await assert.rejects(
    engine.quantizeModel(large, { output, signal: controller.signal, onProgress: () => controller.abort() }),
    { name: "AbortError" },
  );
  assert.equal(readFileSync(output, "utf8"), "earlier");

  symlinkSync(llama, place("link"));
  await assert.rejects(
    engine.quantizeModel(llama, { output: place("link/model.safetensors") }),
    /is the source/,
  );
  await assert.rejects(engine.quantizeModel(sample, { output: place("absent/out.safetensors") }), {
    code: "write-failed",
  });
  await assert.rejects(engine.inspect(place("absent.gguf")), { code: "not-found" });
  await assert.rejects(engine.inspect(sample, { revison: "main" }), /no option "revison"/);
  assert.deepEqual(drafts(), []);
});

test("the process ends after close, and also without, and leaves no file", () => {
  for (const ending of ["await engine.close()", ""]) {
    const script = `import { createEngine } from "fewbits";
      const engine = await createEngine({ threads: 2 });
      console.log((await engine.quantizeModel(process.argv[1])).file.size); ${ending}`;
    const temporary = join(save("temporary/marker", ""), "..");
    const options = {
      cwd: root,
      timeout: 60_000,
      env: { ...process.env, TMPDIR: temporary },
      encoding: "utf8",
    };
    assert.match(
      execFileSync(process.execPath, ["--input-type=module", "--eval", script, sample], options),
      /^50\d{4}\n$/,
    );
    assert.deepEqual(readdirSync(temporary), ["marker"]);
  }
});
