// The npm package, loaded without a bundler.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { launch } from "../support/browser.js";
import { openEngineIn } from "../support/engine.js";
import { fewbits, fromCommand, sample, save, saveModel, saveRaw, wave } from "../support/models.js";
import { root, serve } from "../support/server.js";

const browser = await launch();
after(browser.close);

const large = saveModel("large.safetensors", { huge: 2 ** 31 });

const openEngine = (t, options) => openEngineIn(t, browser, options);
/* global createEngine, engine, files, hash, outcome, stored */

const quantizedHash = (page) => page.evaluate(async () => hash((await engine.quantizeModel(files)).file));
const modulesFetched = (server) =>
  server.requests.filter((path) => path.endsWith(".wasm")).map((path) => path.split("/")[2]);

test("a tensor goes there and back", async (t) => {
  const { page } = await openEngine(t);
  const results = await page.evaluate(async () => {
    const values = Float32Array.of(9, 0.5, -0.25, 0, 1).subarray(1);
    const pending = engine.quantize(values, { scheme: "nf4", shape: [2, 2] });
    values.fill(NaN);
    const packed = await pending;
    const brains = await engine.quantize(Uint16Array.of(0x4000, 0xc000, 0), {
      dtype: "bf16",
      scheme: "blockwise8",
      codebook: Float32Array.of(-1, 0, 1),
    });
    return [
      packed.scheme,
      packed.shape,
      [...(await engine.dequantize(packed))],
      [...(await engine.dequantize(brains))],
    ];
  });
  assert.deepEqual(results, ["nf4", [2, 2], [0.44070983, -0.28444138, 0, 1].map(Math.fround), [2, -2, 0]]);
});

test("plans, reports and bytes are the command's", async (t) => {
  const { page } = await openEngine(t, { files: [sample] });
  const options = { format: "fewbits", nested: true, keep: ["*k_proj*"], set: { "*v_proj*": "blockwise8" } };
  const flags = ["--nested", "--keep=*k_proj*", "--set=*v_proj*=blockwise8"];
  const [plan, report, digest, last] = await page.evaluate(async (options) => {
    let last;
    const job = { ...options, onProgress: (progress) => (last = progress) };
    const { file, ...report } = await engine.quantizeModel(new Blob(files), job);
    return [await engine.plan(files[0], job), report, await hash(file), last];
  }, options);
  assert.deepEqual(plan, fewbits("quantize", sample, "--dry-run", ...flags));
  assert.deepEqual(
    report,
    fewbits("quantize", sample, "-o", save("r.safetensors", ""), "--force", "--report", ...flags),
  );
  assert.equal(digest, await fromCommand(sample, ...flags));
  assert.equal(last.done, last.total);
});

test("every scheme, with all its flags on, gives the command's bytes and takes a tensor there and back", async (t) => {
  const { page } = await openEngine(t, { files: [sample] });
  const results = await page.evaluate(async () => {
    const results = [];
    const { schemes } = engine.formats.find(({ name }) => name === "fewbits");
    for (const { name: scheme, settings } of engine.schemes.filter(({ name }) => schemes.includes(name))) {
      const flags = settings.filter(({ kind }) => kind === "flag").map(({ name }) => name);
      const options = { scheme, ...Object.fromEntries(flags.map((flag) => [flag, true])) };
      const { file } = await engine.quantizeModel(files, options);
      const values = await engine.dequantize(await engine.quantize(Float32Array.of(-1, 2, 2, -1), options));
      results.push({ scheme, flags, digest: await hash(file), signs: [...values].map(Math.sign) });
    }
    await engine.close();
    return results;
  });
  assert.equal(results.length, 30);
  for (const { scheme, flags, digest, signs } of results) {
    const options = flags.map(
      (flag) => `--${flag.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`,
    );
    assert.equal(digest, await fromCommand(sample, "--scheme", scheme, ...options), scheme);
    assert.deepEqual([scheme, signs[0] <= 0, signs[1]], [scheme, true, 1]);
  }
});

test("bad input gives a code, and the engine goes on", async (t) => {
  const { page } = await openEngine(t, { files: [sample] });
  const codes = await page.evaluate(() => {
    const values = new Float32Array(64);
    const calls = [
      engine.quantizeModel(files[0].slice(0, -1)),
      engine.quantizeModel(new Blob([files[0], "x"])),
      engine.quantizeModel(new Blob(["<!DOCTYPE html>"])),
      engine.quantizeModel([]),
      engine.quantize(Float32Array.of(1, Infinity)),
      engine.dequantize({ bytes: new Uint8Array(3) }),
      engine.quantizeModel(42),
      engine.quantizeModel(files, { scheme: "nf5" }),
      engine.quantizeModel(files, { format: "tflite" }),
      engine.quantizeModel(files, { blocksize: 64 }),
      engine.quantizeModel(files, { keep: "*" }),
      engine.quantizeModel(files, { output: "path" }),
      engine.quantize(values, { shape: [3, 3] }),
      engine.quantize(values, { shape: [-8, -8] }),
      engine.quantize([1, 2]),
      createEngine({ threads: 0 }),
    ];
    return Promise.all(calls.map(outcome));
  });
  const ofFiles = ["truncated", "trailing-bytes", "foreign-file", "no-model", "non-finite", "truncated"];
  assert.deepEqual(codes, [...ofFiles, ...Array(10).fill("invalid-option")]);
  assert.deepEqual(await page.evaluate(() => stored()), []);
  assert.equal(await quantizedHash(page), await fromCommand(sample));
});

test("the caller's file changes only when the job succeeds", async (t) => {
  const bad = saveModel("nan.safetensors", { good: wave(64_000), bad: wave(64).fill(NaN) });
  const { page } = await openEngine(t, { files: [bad, large, sample] });
  const results = await page.evaluate(async () => {
    const output = await (await navigator.storage.getDirectory()).getFileHandle("out", { create: true });
    await new Blob(["earlier"]).stream().pipeTo(await output.createWritable());
    const error = await engine.quantizeModel(files[0], { output }).catch((error) => error);
    const controller = new AbortController();
    const cancelled = await outcome(
      engine.quantizeModel(files[1], {
        output,
        signal: controller.signal,
        onProgress: () => controller.abort(),
      }),
    );
    const before = await (await output.getFile()).text();
    const report = await engine.quantizeModel(files[2], { output });
    return [
      error.code,
      error.file,
      error.tensor,
      cancelled,
      before,
      report.file,
      await hash(await output.getFile()),
    ];
  });
  assert.deepEqual(results, [
    "non-finite",
    "nan.safetensors",
    "bad",
    "AbortError",
    "earlier",
    undefined,
    await fromCommand(sample),
  ]);
});

test("a waiting call is cancelled at once, and closing ends the rest", async (t) => {
  const { page } = await openEngine(t, { files: [large] });
  const results = await page.evaluate(async () => {
    const { promise: started, resolve: onProgress } = Promise.withResolvers();
    const controller = new AbortController();
    const calls = [
      engine.quantizeModel(files, { onProgress }),
      engine.plan(files, { signal: controller.signal }),
      engine.plan(files),
    ];
    const [running, cancelled, waiting] = calls.map(outcome);
    await started;
    controller.abort();
    const first = await Promise.race([running, cancelled]);
    await engine.close();
    return [first, await running, await waiting, await outcome(engine.plan(files)), await stored()];
  });
  assert.deepEqual(results, ["AbortError", "closed", "closed", "closed", []]);
});

test("results stay on disk until they are released, the engine closes, or their tab is gone", async (t) => {
  const { page } = await openEngine(t, { files: [sample] });
  const counts = await page.evaluate(async () => {
    const counts = [];
    const count = async () => counts.push((await stored()).length);
    const { file } = await engine.quantizeModel(files);
    await engine.quantizeModel(files);
    const other = await createEngine({ threads: 1 });
    await other.quantizeModel(files).then(count);
    await engine.release(file).then(count);
    await engine.close().then(count);
    return counts;
  });
  assert.deepEqual(counts, [3, 2, 1]);
  await page.reload();
  await page.waitForFunction(async () => (await navigator.locks.query()).held.length === 0);
  const left = await page.evaluate(async () => {
    await (await import("/index.js")).createEngine({ threads: 1 });
    return Array.fromAsync(
      (await (await navigator.storage.getDirectory()).getDirectoryHandle("fewbits")).keys(),
    );
  });
  assert.deepEqual(left, []);
});

test("a quota that is too small fails before the work", async (t) => {
  const { page, server } = await openEngine(t, { files: [large] });
  const session = await browser.context.newCDPSession(page);
  await session.send("Storage.overrideQuotaForOrigin", { origin: server.url, quotaSize: 1e6 });
  const results = await page.evaluate(async () => {
    let started = false;
    return [
      await outcome(engine.quantizeModel(files, { onProgress: () => (started = true) })),
      started,
      await stored(),
    ];
  });
  assert.deepEqual(results, ["write-failed", false, []]);
});

test("a source that changed after it was chosen is named", async (t) => {
  const { page } = await openEngine(t, { files: [saveModel("changing.safetensors", { w: wave(640) })] });
  await page.evaluate(() => engine.plan(files));
  save("changing.safetensors", "gone");
  assert.equal(await page.evaluate(() => outcome(engine.quantizeModel(files))), "read-failed");
});

for (const [threads, module] of [
  [1, "single"],
  [2, "threads"],
]) {
  test(`the ${module} module alone is fetched, and streams a 600 MB tensor through 32 MiB`, async (t) => {
    const { page, server } = await openEngine(t, {
      threads,
      files: [saveModel("600.safetensors", { w: 150_000_000 })],
    });
    const size = await page.evaluate(async () => (await engine.quantizeModel(files)).tensors[0].outputBytes);
    assert.deepEqual([size, modulesFetched(server)], [(150_000_000 * 4.5) / 8, [module]]);
    const worker = page.workers().find((worker) => worker.url().endsWith("worker.js"));
    const memory = await worker.evaluate(async (module) => {
      const { buffer } = (await (await import(`/wasm/${module}/fewbits.js`)).default()).memory;
      return { bytes: buffer.byteLength, shared: buffer instanceof SharedArrayBuffer };
    }, module);
    assert.ok(memory.bytes > 4 << 20 && memory.bytes <= 32 << 20, `${memory.bytes} bytes`);
    assert.equal(memory.shared, threads > 1);
  });
}

const replacing = (before, after) => (text) => {
  assert.ok(text.includes(before));
  return text.replace(before, after);
};
const faults = {
  "the page is not isolated": [{ isolated: false }, /not cross-origin isolated/],
  "shared memory is refused": [
    {
      edit: {
        "/wasm/threads/fewbits.js": (text) =>
          `WebAssembly.Memory = function () { throw new RangeError("no room"); };${text}`,
      },
    },
    /no room/,
  ],
  "the pool's script is missing": [{ edit: { "/browser/pool.js": () => null } }, /did not load/],
  "a pool thread traps while the worker waits for it": [
    {
      edit: {
        "/worker/pool.js": replacing("wbg_rayon_start_worker(receiver)", "wbg_rayon_start_worker(2 ** 31)"),
      },
    },
    /out of bounds/,
  ],
};
for (const [fault, [serving, reason]] of Object.entries(faults)) {
  test(`one thread gives the same bytes, and says why, when ${fault}`, async (t) => {
    const { page } = await openEngine(t, { files: [sample], ...serving });
    const [threads, fallback] = await page.evaluate(() => [engine.threads, engine.fallback]);
    assert.equal(threads, 1);
    assert.match(fallback, reason);
    assert.equal(await quantizedHash(page), await fromCommand(sample));
  });
}

test("a crash rejects its call, and the next one gets a new worker", async (t) => {
  const trap = replacing(
    "await runStep(job,",
    "await runStep(input.listing.files[0].name !== 'trap' ? job : Object.assign(job, { __wbg_ptr: 2 ** 31 }),",
  );
  const { page } = await openEngine(t, { files: [sample], edit: { "/worker/drive.js": trap } });
  assert.equal(await page.evaluate(() => outcome(engine.quantizeModel(new File(files, "trap")))), "crashed");
  assert.equal(await quantizedHash(page), await fromCommand(sample));
  assert.equal(await page.evaluate(() => engine.threads), 2);
});

test("a job that runs out of memory says so, and harms no layer", async (t) => {
  const tensors = Object.fromEntries(
    Array.from({ length: 60_000 }, (_, index) => [
      `t${index}`,
      { dtype: "F32", shape: [0, 64], data_offsets: [0, 0] },
    ]),
  );
  // As on a device that grants 32 MiB.
  const edit = { "/wasm/threads/fewbits.js": replacing("maximum:16384", "maximum:512") };
  const { page } = await openEngine(t, { files: [saveRaw("many.safetensors", tensors)], edit });
  const results = await page.evaluate(async () => {
    const layer = await engine.createLinear(Float32Array.of(1, 1), { shape: [1, 2] });
    const { code, message } = await engine.plan(files).catch((error) => error);
    return [code, /out of memory/.test(message), await outcome(layer.forward(Float32Array.of(1, 2)))];
  });
  assert.deepEqual(results, ["too-large", true, "resolved"]);
});

test("storage that was cleared harms no later job, and an output that cannot be written is found first", async (t) => {
  const { page, server } = await openEngine(t, { files: [sample] });
  const results = await page.evaluate(async () => {
    await engine.quantizeModel(files);
    const storage = await navigator.storage.getDirectory();
    const folder = await storage.getDirectoryHandle("gone", { create: true });
    const output = await folder.getFileHandle("out.safetensors", { create: true });
    for (const name of ["fewbits", "gone"]) await storage.removeEntry(name, { recursive: true });
    return [
      await outcome(engine.quantizeModel(files)),
      await outcome(engine.quantizeModel("./asked.gguf", { output })),
    ];
  });
  assert.deepEqual(results, ["resolved", "write-failed"]);
  assert.ok(!server.requests.includes("/asked.gguf"));
});

test("a file on the page's own site goes before an id without an owner", async (t) => {
  const site = await serve({
    "/files/": dirname(save("site/weights", readFileSync(sample))),
    "/": join(root, "web/dist"),
  });
  t.after(site.close);
  const page = await browser.context.newPage();
  t.after(() => page.close());
  await page.goto(`${site.url}/blank`);
  await page.setContent('<base href="/files/">');
  const { files } = await page.evaluate(async () => {
    const engine = await (await import("/index.js")).createEngine({ threads: 1 });
    return engine.inspect("weights", { endpoint: location.origin });
  });
  assert.equal(files[0].name, "files/weights");
});

test("thousands of short reads all come back", async (t) => {
  const { page } = await openEngine(t, { threads: 1, files: [sample] });
  // Their buffers make the worker collect garbage while a stream is being opened.
  const calls = page.evaluate(async () => {
    for (let call = 0; call < 2000; call++) await engine.inspect(files);
    return "done";
  });
  assert.equal(await Promise.race([calls, setTimeout(120_000, "stuck", { ref: false })]), "done");
});
