// Running out of WebAssembly memory, which ends at 1 GiB where there are threads.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { saveModel, wave } from "../support/models.js";

const engine = await createEngine({ threads: 2 });
after(() => engine.close());

const FULL = { code: "too-large", message: /out of memory/ };

test("a full memory refuses each kind of call, and harms no object and no job", async () => {
  const batch = wave(128);
  const layer = await engine.createLinear(wave(4096 * 128), { shape: [4096, 128] });
  const expected = await layer.forward(batch);

  // Compressors fill it fastest. Smaller and smaller ones leave little more than the headroom.
  const held = [];
  for (const rows of [8192, 1024, 128]) {
    await assert.rejects(async () => {
      for (;;) held.push(await engine.createCompressor({ shape: [rows, 8192] }));
    }, FULL);
  }
  const [large] = held;
  const weights = new Float32Array(1024 * 8192);
  const packed = await engine.quantize(weights, { scheme: "affine8", shape: [1024, 8192] });
  await assert.rejects(engine.createLinear(weights, { shape: [1024, 8192] }), FULL);
  await assert.rejects(engine.createLinear(packed), FULL);
  await assert.rejects(layer.forward(new Float32Array(4096 * 128)), FULL);
  await assert.rejects(large.compress(new Float32Array(8192 * 8192)), FULL);
  await assert.rejects(large.decompress(new Uint8Array(8)), FULL);
  await assert.rejects(large.residual(), FULL);

  await engine.quantizeModel(saveModel("model.safetensors", { w: 2 ** 23 }));
  assert.deepEqual(await layer.forward(batch), expected);
  await large.close();
  await engine.createLinear(weights, { shape: [1024, 8192] });
});
