// `fewbits/decode`, against the command's decoder.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { createEngine } from "fewbits";
import { FewbitsError, open } from "fewbits/decode";
import { openVectors } from "fewbits/vectors";

import { serveHub } from "../support/hub.js";
import { fewbits, place, sample, save, saveModel, wave } from "../support/models.js";
import { closedAddress, root } from "../support/server.js";

const engine = await createEngine();
after(() => engine.close());

// The first takes several chunks, and the second ends in a short block and half a byte.
const source = saveModel(
  "source.safetensors",
  { large: wave(300 * 1000), odd: wave(7 * 33), bias: wave(5) },
  { large: [300, 10, 100], odd: [7, 33], bias: [5] },
);

function quantized(from, name, ...flags) {
  fewbits("quantize", from, "-o", save(name, ""), "--force", ...flags);
  return place(name);
}

async function assertDecodesAsCommand(path) {
  fewbits("dequantize", path, "-o", place("restored.safetensors"), "--force", "--dtype=f32");
  const weights = await open(path);
  const expected = await open(place("restored.safetensors"));
  const listed = fewbits("inspect", path).tensors.map(({ name, dtype, shape, scheme }) => ({
    name,
    dtype,
    shape,
    scheme,
  }));
  assert.deepEqual(weights.tensors, listed);
  for (const { name } of listed) {
    const [ours, theirs] = [await weights.get(name), await expected.get(name)].map(({ buffer }) =>
      Buffer.from(buffer),
    );
    assert.ok(ours.equals(theirs), name);
  }
}

test("every scheme decodes to the command's values", async (t) => {
  const { schemes } = engine.formats.find(({ name }) => name === "fewbits");
  const tables = ["quantile", "linear-3bit", "fp8-ue4m4"].map(
    (table) => `blockwise8 --block-size=100 --codebook=${table}`,
  );
  for (const flags of [
    ...schemes,
    ...tables,
    "nf4 --nested",
    "blockwise8 --nested --block-size=7",
    "affine8 --per-channel",
  ]) {
    await t.test(flags, () =>
      assertDecodesAsCommand(quantized(source, "quantized.safetensors", "--scheme", ...flags.split(" "))),
    );
  }
  const packed = await engine.quantize(wave(600), { scheme: "int8", shape: [6, 100] });
  assert.deepEqual(await (await open(packed.bytes)).get("values"), await engine.dequantize(packed));
});

const storedFile = (name) => join(root, `tests/format/v1/${name}.safetensors`);

async function decodedByEngine(name) {
  const { file } = await engine.dequantizeModel(storedFile(name), { dtype: "f32" });
  return (await open(file)).get("values");
}

test("every file of version 1 decodes as it did, here and in the engine", async () => {
  const expected = await open(join(root, "tests/format/v1-values.safetensors"));
  assert.ok(expected.tensors.length > 40);
  for (const { name } of expected.tensors) {
    const values = await expected.get(name);
    assert.deepEqual(await (await open(storedFile(name))).get("values"), values, name);
    assert.deepEqual(await decodedByEngine(name), values, name);
  }
});

test("so do the files with ids, and those that only the engine reads", async () => {
  const recorded = JSON.parse(readFileSync(join(root, "tests/format/v1-values.json"), "utf8"));
  for (const name of ["nbits4", "nbits8", "embedding4-ids"]) {
    assert.deepEqual(await decodedByEngine(name), Float32Array.from(recorded[name]), name);
  }
  assert.deepEqual((await openVectors(readFileSync(storedFile("embedding4-ids")))).ids, ["café", 7]);
});

test("tensors that were kept come as floats", async () => {
  assert.deepEqual(await (await open(source)).get("bias"), wave(5));
  await assertDecodesAsCommand(quantized(sample, "brain.safetensors"));
  fewbits("dequantize", place("brain.safetensors"), "-o", place("half.safetensors"), "--dtype=f16");
  await assertDecodesAsCommand(quantized(place("half.safetensors"), "kept.safetensors", "--keep=*q_proj*"));
});

test("every kind of source opens, and of a URL only the tensor is fetched", async (t) => {
  const path = quantized(source, "served/weights.safetensors");
  const hub = await serveHub(t, place("served"));
  const bytes = readFileSync(path);
  const expected = await (await open(path)).get("odd");
  for (const each of [
    new Uint8Array(bytes).buffer,
    bytes,
    new Blob([bytes]),
    new URL(`${hub.storage}/weights.safetensors`),
  ]) {
    const weights = await open(each);
    assert.deepEqual(await Promise.all([weights.get("odd"), weights.get("odd")]), [expected, expected]);
  }
  const fetched = hub.requests
    .map(({ range }) => range.match(/\d+/g))
    .reduce((sum, [first, last]) => sum + (last - first + 1), 0);
  assert.ok(fetched < 1500 && bytes.length > 150_000, `${fetched} bytes`);
});

test("a URL whose server ignores Range is fetched whole, with patience", async (t) => {
  const path = quantized(source, "whole/weights.safetensors");
  const hub = await serveHub(t, place("whole"));
  Object.assign(hub.faults, { ignoresRanges: true, busy: 1 });
  const url = `${hub.storage}/weights.safetensors`;
  const waits = [];
  const weights = await open(url, { onWait: (wait) => waits.push(wait?.seconds) });
  assert.deepEqual(await weights.get("large"), await (await open(path)).get("large"));
  assert.deepEqual(waits, [0.25, undefined]);
  hub.faults.portal = /./;
  await assert.rejects(open(url), { code: "read-failed", message: /captive portal/ });
});

test("a file that is replaced after it was opened gives no values", async () => {
  const weights = await open(saveModel("replaced.safetensors", { a: wave(64) }));
  saveModel("replaced.safetensors", { other: wave(128) });
  await assert.rejects(weights.get("a"), { code: "read-failed", message: /changed/ });
});

test("bad arguments give a code", async () => {
  const url = await closedAddress();
  await assert.rejects(open(url, { signal: new AbortController() }), { code: "invalid-option" });
  await assert.rejects(open("file://elsewhere/a.safetensors"), { code: "invalid-option" });
  assert.equal((await open(source, null)).tensors.length, 3);
});

test("damage gives a code, and an unknown scheme fails its tensor alone", async () => {
  const good = readFileSync(quantized(source, "good.safetensors"), "latin1");
  const edited = (before, after) => open(Buffer.from(good.replace(before, after), "latin1"));
  await assert.rejects(open(Buffer.from("<!doctype html>")), { code: "foreign-file" });
  await assert.rejects(open(Buffer.from(good.slice(0, -1), "latin1")), { code: "truncated" });
  await assert.rejects(open(Buffer.from(`${good} `, "latin1")), { code: "trailing-bytes" });
  await assert.rejects(open(Buffer.from("version https://git-lfs")), { message: /Git LFS pointer/ });
  await assert.rejects(edited('version":"1"', 'version":"2"'), { code: "unknown-version" });
  await assert.rejects(edited("{", "["), { code: "invalid-header" });
  await assert.rejects(open(42), { code: "invalid-option" });
  await assert.rejects((await edited("[300,10,100]", "[300,10,999]")).get("large"), {
    code: "corrupt",
    tensor: "large",
  });
  const newer = await edited("nf4", "nf5");
  await assert.rejects(newer.get("large"), { code: "unknown-scheme" });
  await assert.rejects(newer.get("absent"), { code: "not-found" });
  assert.equal((await newer.get("odd")).length, 231);
});

test("no changed byte causes anything but one of our errors", async () => {
  const small = saveModel("small.safetensors", { a: wave(640), b: wave(640), c: wave(640), d: wave(640) });
  const good = readFileSync(
    quantized(
      small,
      "mixed.safetensors",
      "--nested",
      "--set=b=rowwise4",
      "--set=c=affine8",
      "--set=d=feedback2",
    ),
  );
  for (let offset = 0; offset < good.length; offset++) {
    for (const byte of offset < 1400 ? Buffer.from('09"{') : [0xff]) {
      const reading = open(Buffer.from(good).fill(byte, offset, offset + 1)).then((weights) =>
        Promise.all(weights.tensors.map(({ name }) => weights.get(name))),
      );
      await reading.catch((error) => assert.ok(error instanceof FewbitsError, `${offset}: ${error.stack}`));
    }
  }
});
