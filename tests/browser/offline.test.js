// After one visit, the site needs nothing of a host that sends no isolation headers.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { fromCommand, sample } from "../support/models.js";
import { listen, root, serve } from "../support/server.js";
import { download } from "../support/site.js";
import { keptForOffline } from "./page.js";

const browser = await launch();
after(browser.close);

const FAULTS = {
  "answers 503": (response) => response.writeHead(503).end("Unavailable"),
  hangs: () => undefined,
  "hangs after the headers": (response) =>
    response.writeHead(200, { "Content-Type": "text/html" }).write("<"),
  "is gone": (response) => response.destroy(),
};

/** Once `host.fault` is set, it answers every request. */
async function visit(t) {
  const edit = {};
  const site = await serve({ "/": join(root, "dist/site") }, { isolated: false, edit });
  const host = await listen(async (request, response) => {
    if (host.fault) return host.fault(response);
    const answer = await fetch(site.url + request.url);
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    response.end(Buffer.from(await answer.arrayBuffer()));
  });
  const page = await browser.context.newPage();
  t.after(async () => {
    await page.close();
    host.close();
    site.close();
  });
  await page.goto(`${host.url}/?threads=2`, { waitUntil: "commit" });
  await page.getByText(/2 threads\.$/).waitFor();
  await keptForOffline(page);
  return { page, host, edit };
}

for (const [name, fault] of Object.entries(FAULTS)) {
  test(`it works when the host ${name}, with any number of threads`, async (t) => {
    const { page, host } = await visit(t);
    host.fault = fault;
    await page.goto(`${host.url}/?threads=1`, { waitUntil: "commit" });
    await page.getByText(/1 thread\.$/).waitFor();
    await page.click("#sample");
    assert.equal((await download(page)).hash, await fromCommand(sample));
  });
}

test("a host that works has the last word", async (t) => {
  const { page, edit } = await visit(t);
  edit["/index.html"] = (text) => text.replace("make a model smaller", "a new release");
  await page.reload();
  assert.equal(await page.title(), "fewbits: a new release");
});

test("a hard reload keeps the threads", async (t) => {
  const { page } = await visit(t);
  const session = await browser.context.newCDPSession(page);
  for (let reloads = 0; reloads < 2; reloads++) {
    await page.evaluate(() => document.querySelector("#engine").remove());
    await session.send("Page.reload", { ignoreCache: true });
    assert.match(await page.getByText(/^WebAssembly .* thread/).textContent(), /2 threads\.$/);
  }
});
