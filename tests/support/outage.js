// A job from the stand-in hub that meets a rate limit, and then a cut.
import assert from "node:assert/strict";

import { serveHub } from "./hub.js";
import { fromCommand, place, saveModel, wave } from "./models.js";

const CUT_AT = 5_000_000;

const weights = saveModel("outage/model.safetensors", { w: wave(2 ** 21) });
const expected = await fromCommand(weights);

/** `demand` is the limit's length in seconds, and the rest is the hub's `outage`. */
export async function assertRidesOut(t, client, { demand, ...outage }) {
  const hub = await serveHub(t, place("outage"));
  Object.assign(hub.faults, {
    busy: 1,
    demand: { "Retry-After": demand },
    outage: { after: CUT_AT, ...outage },
  });
  const { outcome, waits } = await client.watch("owner/tiny", { endpoint: hub.url });
  assert.equal(outcome, expected);

  const reasons = waits.map((wait) => wait?.reason).join();
  assert.match(reasons, /model\.safetensors: the request failed/);
  assert.match(reasons, /status 429/);
  assert.equal(waits.at(-1), null);

  const refused = hub.requests.findIndex(({ isRefused }) => isRefused);
  const [refusal, next] = hub.requests.slice(refused);
  // A timer may fire a little early by another clock.
  assert.ok(next.time - refusal.time > 1000 * demand - 50);

  // No byte was sent twice.
  const sent = hub.requests.reduce((sum, { sent }) => sum + sent, 0);
  assert.equal(sent, hub.files.get("model.safetensors").length);
  return waits;
}
