// The limit of WebAssembly memory, with layers of a real size.
import assert from "node:assert/strict";
import { test } from "node:test";

import { createEngine } from "fewbits";

import { wave } from "../support/models.js";

test("25 layers of 4096 × 8192 fit, and one too many is refused without harm", async (t) => {
  const engine = await createEngine({ threads: 2 });
  t.after(() => engine.close());
  const weights = wave(4096 * 8192);
  const layers = [];
  await assert.rejects(
    async () => {
      for (;;) layers.push(await engine.createLinear(weights, { shape: [4096, 8192] }));
    },
    { code: "too-large" },
  );
  assert.ok(layers.length >= 25, `${layers.length} layers`);
  const batch = wave(8192);
  assert.deepEqual(await layers[0].forward(batch), await layers.at(-1).forward(batch));
});
