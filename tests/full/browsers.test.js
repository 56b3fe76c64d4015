// The main job where the most is missing: in WebKit, and in a private window of Firefox.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { BROWSERS, launch } from "../support/browser.js";
import { fewbits, filesIn, fromCommandAs, needsSmollm2, smollm2 } from "../support/models.js";
import { root, serve } from "../support/server.js";
import { answerTo, openSite, quantize } from "../support/site.js";
import { launchWebKit, needsWebKit } from "../support/webkit.js";

/** The page calls loose files "model". */
const expected = async () => ({
  name: "model-q4_k_m.gguf",
  hash: await fromCommandAs("gguf", smollm2, "--name=model"),
});

const plannedSize = () =>
  fewbits("quantize", smollm2, "--name=model", "--scheme=q4_k_m", "--dry-run").outputBytes;

/** Whether the private file system is "missing", "refused" or "given". */
async function storageState() {
  if (!navigator.storage?.getDirectory) return "missing";
  return navigator.storage.getDirectory().then(
    () => "given",
    () => "refused",
  );
}

const WEBKITS = {
  "as Debian sets it up": { storage: "missing", threads: /1 thread, because .* no SharedArrayBuffer/ },
  "with the threads and the storage of a private window in Safari": {
    features: ["StorageAPI,FileSystem,AccessHandle"],
    variables: { JSC_useSharedArrayBuffer: "1" },
    storage: "refused",
    threads: /2 threads\./,
  },
};

for (const [kind, { storage, threads, ...options }] of Object.entries(WEBKITS)) {
  const skip = needsWebKit.skip || needsSmollm2.skip;
  test(`in WebKit ${kind}, SmolLM2 becomes the command's q4_k_m and answers`, { skip }, async (t) => {
    const server = await serve({ "/": join(root, "dist/site") });
    t.after(server.close);
    const page = await launchWebKit(t, options);
    t.diagnostic(`WebKitGTK ${page.version}`);
    /** Fails at once on a problem that the page shows. */
    const textAt = async (path) => {
      const text = await page.textAt(`${path} | //*[@role="alert"]`);
      assert.deepEqual(await page.textsAt('//*[@role="alert"]'), []);
      return text;
    };
    const press = async (label) => {
      const path = `(//button | //a)[normalize-space()="${label}"][not(@disabled)]`;
      await textAt(path);
      await page.click(path);
    };

    await page.goto(`${server.url}/?threads=2`);
    assert.match(await textAt('//footer[contains(., " thread")]'), threads);
    assert.equal(await page.evaluate(storageState), storage);
    await page.setFiles('//input[@type="file"][@multiple]', filesIn(smollm2));
    await press("Quantize");
    await press("Download");
    assert.deepEqual(await page.downloaded(plannedSize()), await expected());

    await press("Ask");
    assert.match(await textAt('//*[@aria-label="Answer"][@aria-busy="false"][not(@hidden)]'), /Paris/);
  });
}

test(
  "in a private window of Firefox, SmolLM2 becomes the command's q4_k_m and answers",
  { skip: new Map(BROWSERS).get("Firefox").skip || needsSmollm2.skip },
  async (t) => {
    const browser = await launch("Firefox", { isPrivate: true });
    const opening = openSite(t, browser);
    // After the page's own hook, which needs the browser.
    const page = await opening.finally(() => t.after(browser.close));
    t.diagnostic(await page.evaluate(() => navigator.userAgent));
    assert.equal(await page.evaluate(storageState), "refused");
    await page.setInputFiles("#files", filesIn(smollm2));
    assert.deepEqual(await quantize(page), await expected());
    assert.match(await answerTo(page, "What is the capital of France?"), /Paris/);
  },
);
