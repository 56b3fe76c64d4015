// A size, calibration and evaluation, against the command.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { fewbits, fromCommandAs, place, save, saveAdapter, saveLlama, sha256 } from "../support/models.js";

const engines = await Promise.all([1, 2].map((threads) => createEngine({ threads })));
after(() => Promise.all(engines.map((engine) => engine.close())));
const [engine] = engines;

const llama = saveLlama("llama");
const output = place("out.gguf");

test("a size gives the command's bytes, and an outcome under its name", async () => {
  await engine.quantizeModel(llama, { size: "300kB", output });
  assert.equal(await sha256(output), await fromCommandAs("gguf", llama, "--size=300kB"));
  const [outcome] = await engine.plan(llama, { size: 300_000, scheme: [] });
  assert.deepEqual([outcome.scheme, outcome.output], ["300kB", "llama-300kB.gguf"]);
  await assert.rejects(engine.plan(llama, { size: 1e6, scheme: "q4_0" }), /only one of the two/);
});

test("calibration and evaluation give the command's results, with one thread and with two", async () => {
  const expected = await fromCommandAs("gguf", llama, "--size=300kB", "--calibration-tokens=1024");
  const loss = fewbits("evaluate", llama, place("command.gguf"), "--tokens=512");
  for (const engine of engines) {
    const steps = [];
    const onProgress = (progress) => steps.push(progress);
    await engine.quantizeModel(llama, { size: "300kB", calibrationTokens: 1024, output, onProgress });
    assert.equal(await sha256(output), expected);
    assert.ok(steps.every(({ done }, index) => done >= (steps[index - 1]?.done ?? 0)));
    assert.ok(steps.some(({ activity }) => activity.endsWith("layer 1 of 1")));
    assert.equal(steps.at(-1).done, steps.at(-1).total);
    assert.deepEqual(await engine.evaluate(llama, output, { tokens: 512 }), loss);
  }
});

test("an adapter is calibrated on a given text in parts, and evaluated from those", async () => {
  const adapter = saveAdapter("tuned", llama);
  const text = "abba baa\n".repeat(200);
  const flags = ["--size=400kB", "--split-size=250kB", `--calibration-text=${save("text.txt", text)}`];
  const { files } = fewbits("quantize", adapter, "-o", place("part.gguf"), ...flags);
  const options = { size: "400kB", splitSize: "250kB", calibrationText: text };
  const { parts, warnings } = await engine.quantizeModel(adapter, options);
  assert.match(warnings.join(), /the text is short, so 1024 tokens are used/);
  assert.equal(parts.length, 2);
  for (const [index, part] of parts.entries()) {
    assert.deepEqual(Buffer.from(await part.arrayBuffer()), readFileSync(place(files[index].name)));
  }
  const loss = await engine.evaluate(adapter, parts, { text, tokens: 512 });
  assert.deepEqual(
    loss,
    fewbits("evaluate", adapter, place(files[0].name), `--text=${place("text.txt")}`, "--tokens=512"),
  );
});

test("a plan gives a bound and the effort, and a failure or a cancel harms no later call", async () => {
  const { outputBytes, calibration } = await engine.plan(llama, { size: 300_000, calibrate: true });
  assert.ok(
    outputBytes === 300_000 && calibration.isOpen && calibration.seconds > 0 && calibration.memoryBytes > 1e6,
  );
  await assert.rejects(engine.plan(llama, { calibrationText: "ab\n" }), /too short/);
  await assert.rejects(engine.plan(llama, { calibrate: true, scheme: "nf4" }), { code: "invalid-option" });
  await assert.rejects(engine.evaluate(llama, llama), /must be a GGUF file/);

  const cancelling = new AbortController();
  const options = { calibrate: true, output: place("never.gguf"), signal: cancelling.signal };
  await assert.rejects(engine.quantizeModel(llama, { ...options, onProgress: () => cancelling.abort() }), {
    name: "AbortError",
  });
  assert.ok(!existsSync(options.output));
  assert.equal((await engine.plan(llama, { calibrationTokens: 600 })).calibration.tokens, 512);
});
