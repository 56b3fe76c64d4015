// Arguments as plain JavaScript may pass them.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { FewbitsError, createEngine } from "fewbits";

import { place, saveModel, wave } from "../support/models.js";
import { closedAddress } from "../support/server.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const model = saveModel("model.safetensors", { a: wave(128), b: wave(128) });
const values = wave(256);

test("set may be a Map", async () => {
  const { tensors } = await engine.plan(model, { set: new Map([["b", "fp4"]]) });
  assert.deepEqual(
    tensors.map(({ scheme }) => scheme),
    ["nf4", "fp4"],
  );
});

test("scheme counts in compare, and schemes is warned of elsewhere", async () => {
  const compared = async (options) => (await engine.compare(model, options)).map(({ scheme }) => scheme);
  assert.deepEqual(await compared({ scheme: "fp4" }), ["fp4"]);
  assert.deepEqual(await compared({ scheme: "fp4", schemes: ["nf4"] }), ["nf4", "fp4"]);
  assert.match((await engine.plan(model, { schemes: ["fp4"] })).warnings.join(), /"schemes" is for compare/);
});

test("the usual slips are named", async () => {
  for (const [call, message] of [
    [() => engine.quantize(values, { shape: 256 }), /shape must be an array/],
    [() => engine.quantize(values, { signal: new AbortController() }), /signal must be an AbortSignal/],
    [() => engine.plan(model, { onProgress: "log" }), /onProgress must be a function/],
    [() => engine.plan(model, new Map([["scheme", "fp4"]])), /plain object/],
    [() => engine.plan(new Uint8Array(8)), /new Blob/],
    [() => engine.dequantize(new Uint8Array(8)), /an object with `bytes`/],
  ]) {
    await assert.rejects(call, { code: "invalid-option", message });
  }
});

test("no argument and no option, whatever it is, gives a raw error or a crash", async (t) => {
  const circular = {};
  circular.self = circular;
  const junk = [
    undefined,
    null,
    true,
    -1,
    NaN,
    5n,
    Symbol(),
    () => 0,
    {},
    Object.create(null),
    [null],
    [1n, 2n],
    circular,
  ];
  const packed = await engine.quantize(values);
  const { file } = await engine.quantizeModel(model);
  const layer = await engine.createLinear(values, { shape: [2, 128] });
  const compressor = await engine.createCompressor({ shape: [2, 128] });
  const endpoint = await closedAddress();
  const ofSource = ["revision", "token", "endpoint", "signal", "onProgress"];
  const ofRecipe = [
    "format",
    "scheme",
    "name",
    "imatrix",
    "keep",
    "set",
    "requantize",
    "blockSize",
    "codebook",
  ];
  const calls = [
    [engine, "quantize", [values, {}], ["shape", "dtype", "signal", "scheme"]],
    [engine, "dequantize", [packed], ["bytes"]],
    [engine, "parseLink", ["a/b", { endpoint }], ["endpoint"]],
    [engine, "inspect", [model, {}], ofSource],
    [engine, "plan", [model, {}], ofRecipe],
    [engine, "compare", [model, { schemes: ["nf4"] }], ["schemes", "scheme", "sample"]],
    [engine, "preview", [model, "a", {}], []],
    [engine, "quantizeModel", [model, { output: place("out.safetensors") }], ["output", "measure"]],
    [engine, "dequantizeModel", [file, {}], ["dtype", "skip", "output"]],
    [engine, "createLinear", [values, { shape: [2, 128] }], ["shape", "bias"]],
    [engine, "createCompressor", [{ shape: [2, 128] }], ["shape", "bits", "zeroThreshold"]],
    [engine, "release", [file], []],
    [layer, "forward", [values], []],
    [compressor, "compress", [values], []],
    [compressor, "decompress", [values], []],
  ];
  const faults = [];
  const note = (about) => (error) => {
    if (!(error instanceof FewbitsError) || error.code === "crashed")
      faults.push(`${about}: ${error.message}`);
  };
  for (const [target, method, good, keys] of calls) {
    for (const value of junk) {
      for (const index of good.keys())
        await target[method](...good.with(index, value)).catch(note(`${method} ${index}`));
      for (const key of keys)
        await target[method](...good.with(-1, { ...good.at(-1), [key]: value })).catch(
          note(`${method} ${key}`),
        );
    }
  }
  for (const options of [null, ...junk.slice(1).map((threads) => ({ threads }))])
    await createEngine(options).then((other) => t.after(() => other.close()), note("createEngine"));
  assert.deepEqual(faults, []);
});

test("disposing of an engine, a layer or a compressor closes it", async () => {
  const own = await createEngine({ threads: 1 });
  const layer = await own.createLinear(values, { shape: [2, 128] });
  const compressor = await own.createCompressor({ shape: [2, 128] });
  for (const [object, use] of [
    [layer, () => layer.forward(values)],
    [compressor, () => compressor.residual()],
    [own, () => own.inspect(model)],
  ]) {
    await use();
    await object[Symbol.asyncDispose]();
    await assert.rejects(use, { code: "closed" });
  }
});
