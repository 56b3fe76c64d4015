// A remote model that is large enough to come over several connections.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { serveHub } from "../support/hub.js";
import { fromCommand, place, saveModel, sha256, wave } from "../support/models.js";

const source = saveModel("large/model.safetensors", { a: wave(9 << 20), b: wave(3 << 20) });
const expected = await fromCommand(source);
const engine = await createEngine();
after(() => engine.close());

async function quantize(t, faults, options) {
  const hub = await serveHub(t, dirname(source));
  Object.assign(hub.faults, faults);
  const output = place(`${t.name}.safetensors`);
  await engine.quantizeModel("owner/tiny", { endpoint: hub.url, output, ...options });
  assert.equal(await sha256(output), expected);
  return hub.requests.filter(({ origin }) => origin === "storage");
}

test("several stretches arrive at once, and none twice", async (t) => {
  const requests = await quantize(t, { bytesPerSecond: 30e6 });
  assert.ok(requests.some(({ open }) => open >= 2));
  const sent = requests.reduce((sum, request) => sum + request.sent, 0);
  assert.ok(sent <= (48 + 4) << 20, `${sent} bytes`);
});

test("each goes on where it broke", async (t) => {
  const requests = await quantize(t, { cut: 5 << 20 });
  assert.ok(requests.length > 10);
});

test("a file that changes between two stretches fails the job", async (t) => {
  const outage = { after: 20 << 20, next: { changes: true } };
  await assert.rejects(quantize(t, { outage }), { code: "read-failed" });
});

test("a cancel ends them all", async (t) => {
  const cancelling = new AbortController();
  const onProgress = ({ done }) => done > 12 << 20 && cancelling.abort(new Error("enough"));
  await assert.rejects(
    quantize(t, { bytesPerSecond: 30e6 }, { onProgress, signal: cancelling.signal }),
    /enough/,
  );
});
