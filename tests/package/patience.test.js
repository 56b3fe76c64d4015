// The policy of waiting, on a clock that the test turns.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Setback, demandOf, patiently } from "../../web/dist/io/patience.js";

/** Fails with `setback` for ever, and gives the pauses in seconds with the last error. */
async function endure(t, setback) {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  t.mock.method(globalThis, "setTimeout", (wake, milliseconds) => {
    now += milliseconds;
    queueMicrotask(wake);
  });
  const pauses = [];
  const onWait = (wait) => wait && pauses.push(wait.seconds);
  const error = await patiently({ onWait }, () => Promise.reject(setback)).catch((error) => error);
  t.mock.restoreAll();
  return { pauses, error };
}

test("the pauses double up to ten seconds, for six minutes", async (t) => {
  const { pauses, error } = await endure(t, new Setback("a", "it is down", "try later"));
  assert.deepEqual(pauses, [0.25, 0.5, 1, 2, 4, 8, ...Array(35).fill(10)]);
  assert.deepEqual([error.code, error.message], ["unreachable", "a: it is down; try later"]);
});

test("a host that was never reached gets under two seconds", async (t) => {
  const { pauses } = await endure(t, new Setback("a", "it is down", "try later", true));
  assert.deepEqual(pauses, [0.25, 0.5, 1]);
});

test("a demand of ten minutes is met, and a longer one is not", async (t) => {
  assert.deepEqual((await endure(t, new Setback("a", "busy", "", false, 600_000))).pauses, [600]);
  assert.deepEqual((await endure(t, new Setback("a", "busy", "", false, 601_000))).pauses, []);
});

test("a demand is in seconds, a date by the server's clock, or the hub's rate limit", () => {
  for (const [headers, seconds] of [
    [{}, 0],
    [{ "Retry-After": "7" }, 7],
    [{ "Retry-After": "0" }, 0],
    [{ "Retry-After": "-3" }, 0],
    [{ "Retry-After": "soon 2099" }, 0],
    [{ "Retry-After": "Mon, 01 Jan 2001 00:01:00 GMT", Date: "Mon, 01 Jan 2001 00:00:00 GMT" }, 60],
    [{ "Retry-After": "Mon, 01 Jan 2001 00:01:00 GMT" }, 0],
    [{ RateLimit: '"resolvers";r=0;t=55', "Retry-After": "1" }, 55],
    [{ RateLimit: '"api";r=499;t=55' }, 0],
  ]) {
    assert.equal(demandOf(new Headers(headers)), 1000 * seconds, JSON.stringify(headers));
  }
});
