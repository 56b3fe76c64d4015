// `fewbits/vectors`, in Node.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { createEngine } from "fewbits";
import { openVectors } from "fewbits/vectors";

import { fromCommand, place, save, saveArray, saveModel, sha256, wave } from "../support/models.js";
import { lengthsOf, plainSearch, randomVectors } from "../support/vectors.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const shape = [2000, 100];
const values = randomVectors(...shape);
const query = randomVectors(1, shape[1], 99);
const ids = Array.from({ length: shape[0] }, (_, index) => (index % 2 ? index * 7 : `"note" ${index}`));

for (const scheme of ["embedding8", "embedding4", "embedding2", "feedback1"]) {
  test(`${scheme} gives the decoded rows, and what a search of them finds`, async () => {
    const packed = await engine.quantize(values, { scheme, shape, ids });
    const [vectors, decoded] = [await openVectors(packed.bytes), await engine.dequantize(packed)];
    assert.deepEqual(
      [vectors.length, vectors.dimensions, vectors.scheme, vectors.ids],
      [...shape, scheme, ids],
    );
    assert.deepEqual(vectors.row(1999), decoded.slice(-100));
    for (const [options, count, lengths] of [
      [undefined, 10, lengthsOf(decoded, 100)],
      [{ metric: "dot", count: 25 }, 25],
      [{ metric: "dot", count: Infinity }, 2000],
    ]) {
      const [found, expected] = [
        vectors.search([...query], options),
        plainSearch(decoded, query, count, lengths),
      ];
      assert.deepEqual(
        found.map(({ index, id }) => [index, id]),
        expected.map(({ index }) => [index, ids[index]]),
      );
      assert.ok(found.every(({ score }, rank) => Math.abs(score - expected[rank].score) < 1e-12));
    }
  });
}

test("a NumPy array with ids gives the command's bytes, and the lines that search it", async () => {
  const texts = ids.map(String);
  const [array, list] = [saveArray("vectors.npy", values, 100), save("ids.txt", texts.join("\r\n"))];
  const expected = await fromCommand(array, "--ids", list);
  const output = place("vectors.safetensors");
  for (const given of [list, texts]) {
    const [{ usage }] = await engine.quantizeModel(array, { scheme: ["embedding4"], ids: given, output });
    assert.equal(await sha256(output), expected);
    const run = new (async () => undefined).constructor(
      "openVectors",
      `${usage.slice(1).join("")} return nearest;`,
    );
    assert.equal((await run(openVectors))[0].id, texts[0]);
  }
  await assert.rejects(engine.plan(array, { ids: [1, 2] }), {
    code: "invalid-option",
    message: /2 ids for 2000/,
  });
});

test("several sets stay whole while others come and go", async () => {
  const { bytes } = await engine.quantize(values, { scheme: "embedding8", shape });
  const sets = await Promise.all(Array.from({ length: 30 }, () => openVectors(new Blob([bytes]))));
  const [first, ...others] = sets.map((vectors) => vectors.search(query));
  for (const found of others) assert.deepEqual(found, first);
  assert.deepEqual([sets[0].ids, first[0].id], [null, first[0].index]);
  sets[0].close();
  sets[0].close();
  assert.throws(() => sets[0].row(0), { code: "closed" });
  assert.deepEqual(sets[1].search(query), first);
});

test("a wrong call or file is told what is wrong", async () => {
  const { bytes } = await engine.quantize(values, { scheme: "embedding4", shape });
  const vectors = await openVectors(bytes);
  for (const [call, message] of [
    [() => vectors.search(query.subarray(1)), /99 values, but must have 100/],
    [() => vectors.search(undefined), /no values/],
    [() => vectors.search(query.with(3, NaN)), /not finite/],
    [() => vectors.search(query, { k: 3 }), /no option "k"/],
    [() => vectors.search(query, { metric: "l2" }), /"cosine" or "dot"/],
    [() => vectors.search(query, { count: -1 }), /whole number/],
    [() => vectors.row(2000), /from 0 to 1999/],
  ])
    assert.throws(call, { code: "invalid-option", message });

  await assert.rejects(openVectors(bytes.slice(0, -1)), { code: "truncated" });
  await assert.rejects(openVectors((await engine.quantize(values, { shape })).bytes), {
    code: "unsupported",
    message: /embedding4/,
  });
  const damaged = await openVectors(bytes.slice().fill(0xff, -4));
  for (const metric of ["cosine", "cosine", "dot"])
    assert.throws(() => damaged.search(query, { metric }), { code: "corrupt" });

  await fromCommand(saveModel("two.safetensors", { a: wave(640), b: wave(1280) }), "--scheme=embedding4");
  const two = readFileSync(place("command.safetensors"));
  await assert.rejects(openVectors(two), { code: "ambiguous-source", message: /"tensor"/ });
  await assert.rejects(openVectors(two, { tensor: "c" }), { code: "not-found" });
  assert.equal((await openVectors(two, { tensor: "b" })).length, 20);
});
