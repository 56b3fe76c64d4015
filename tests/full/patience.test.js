// The long waits, side by side because they use no processor.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { CLIENTS, startClient } from "../support/clients.js";
import { assertRidesOut } from "../support/outage.js";

describe("patience", { concurrency: true }, () => {
  for (const [name, options] of CLIENTS) {
    describe(name, { ...options, concurrency: false }, () => {
      let client;
      before(async () => (client = await startClient(name)));
      after(() => client.close());

      test("a job rides out a 429 with Retry-After and a cut of 60 s", async (t) => {
        const waits = await assertRidesOut(t, client, { demand: 5, seconds: 60 });
        assert.equal(Math.max(...waits.map((wait) => wait?.seconds ?? 0)), 10);
      });

      test("an answer that falls silent is given up, and continued", { timeout: 55_000 }, async (t) => {
        const waits = await assertRidesOut(t, client, { demand: 1, stalls: true });
        assert.ok(waits.some((wait) => /stalled|abort/.test(wait?.reason)));
      });
    });
  }
});
