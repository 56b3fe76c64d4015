// What Safari or a private window lacks, taken away from Chromium. `tests/full/browsers.test.js` has the real ones.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch } from "../support/browser.js";
import { openEngineIn } from "../support/engine.js";
import {
  fewbits,
  fromCommand,
  fromCommandAs,
  place,
  sample,
  save,
  saveLlama,
  saveModel,
  sha256,
  wave,
} from "../support/models.js";
import { listen, root } from "../support/server.js";
import { answerTo, drop, openSite, quantize, workerScript } from "../support/site.js";

const browser = await launch();
after(browser.close);

/** Each runs first in the page and in the engine's worker. */
const LACKS = {
  byteStreams() {
    const { getReader } = ReadableStream.prototype;
    delete globalThis.ReadableStreamBYOBReader;
    ReadableStream.prototype.getReader = function (options) {
      if (options?.mode) throw new TypeError("ReadableStreamBYOBReader needs a ReadableByteStreamController");
      return getReader.call(this);
    };
  },
  boundedStreams() {
    const value =
      "Mozilla/5.0 (Macintosh) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/26.4 Safari/605.1.15";
    Object.defineProperty(navigator, "userAgent", { value });
  },
  permissionToStore() {
    navigator.storage.getDirectory = () => Promise.reject(new DOMException("Refused", "SecurityError"));
  },
  storage() {
    delete Object.getPrototypeOf(navigator).storage;
    delete globalThis.FileSystemFileHandle;
  },
  signalAny() {
    delete AbortSignal.any;
  },
  writableFiles() {
    delete FileSystemFileHandle.prototype.createWritable;
  },
  disposal() {
    const names = Object.getOwnPropertyNames(Symbol).filter((name) => !/dispose|name|length/i.test(name));
    const original = Symbol;
    globalThis.Symbol = (description) => original(description);
    for (const name of names) Symbol[name] = original[name];
  },
  sharedBuffers() {
    delete globalThis.SharedArrayBuffer;
  },
  memory64() {
    const { validate, Memory } = WebAssembly;
    // In a module of nothing but a memory, this byte has its flags.
    WebAssembly.validate = (bytes) => !(bytes[8] === 5 && bytes[11] & 4) && validate(bytes);
    WebAssembly.Memory = new Proxy(Memory, {
      construct: (_, [limits]) => new Memory({ ...limits, address: "i32" }),
    });
    delete WebAssembly.Suspending;
  },
};

/** The options that take these away, given the path of the worker's script. */
function lacking(names, worker) {
  const script = names.map((name) => `(function ${LACKS[name]})();`).join("");
  return { prepare: (page) => page.addInitScript(script), edit: { [worker]: (text) => script + text } };
}

const openWithout = (t, names, options) =>
  openEngineIn(t, browser, { ...lacking(names, "/browser/worker.js"), ...options });
/* global engine, files, hash, outcome */

/** Restored, it spans two pages of memory. Small tensors lie before, between and after the large ones. */
const model = saveModel("mixed.safetensors", {
  z: wave(64),
  y: wave(3_200_000),
  x: wave(6400),
  w: wave(1_600_064),
  v: wave(128),
});

for (const [where, lack] of [
  ["without a BYOB reader", "byteStreams"],
  ["in a Safari that has a BYOB reader", "boundedStreams"],
]) {
  test(`${where}, a file is read in bounded slices, and gives the command's bytes`, async (t) => {
    const { page } = await openWithout(t, [lack], { files: [model] });
    const worker = page.workers().find((worker) => worker.url().endsWith("worker.js"));
    await worker.evaluate(() => {
      self.largest = 0;
      for (const name of ["arrayBuffer", "stream"]) {
        const read = Blob.prototype[name];
        Blob.prototype[name] = function () {
          self.largest = Math.max(self.largest, this.size);
          return read.call(this);
        };
      }
    });
    // The second reads each tensor twice, so it also goes backwards.
    for (const scheme of ["nf4", "affine8"]) {
      const made = await page.evaluate(
        async (scheme) => hash((await engine.quantizeModel(files, { scheme })).file),
        scheme,
      );
      assert.equal(made, await fromCommand(model, "--scheme", scheme));
    }
    assert.equal(await worker.evaluate(() => self.largest), 4 << 20);
  });
}

for (const lack of ["permissionToStore", "storage"]) {
  test(`without ${lack === "storage" ? "any storage" : "permission to store"}, results are kept in memory`, async (t) => {
    const { page } = await openWithout(t, [lack], { files: [model] });
    const results = await page.evaluate(async () => {
      const packed = await engine.quantizeModel(files, { scheme: "blockwise8" });
      const { file } = await engine.dequantizeModel(packed.file);
      const output = await outcome(engine.quantizeModel(files, { output: {} }));
      await engine.close();
      return [await hash(packed.file), await hash(file), file.name, output];
    });
    const packed = await fromCommand(model, "--scheme", "blockwise8");
    const restored = place("restored.safetensors");
    fewbits("dequantize", place("command.safetensors"), "-o", restored, "--force");
    assert.deepEqual(results, [packed, await sha256(restored), "result.safetensors", "invalid-option"]);
  });
}

test("without storage, a result that cannot fit is refused before the work, with the way out", async (t) => {
  const huge = saveModel("huge.safetensors", { w: 2 ** 32 });
  const { page } = await openWithout(t, ["permissionToStore"], { files: [huge, sample] });
  const [code, message, started, next] = await page.evaluate(async () => {
    let started = false;
    const onProgress = () => (started = true);
    const { code, message } = await engine.quantizeModel(files[0], { onProgress }).catch((error) => error);
    return [code, message, started, await outcome(engine.quantizeModel(files[1]))];
  });
  assert.deepEqual([code, started, next], ["write-failed", false, "resolved"]);
  assert.match(
    message,
    /has 2416 MB, and the limit is 2000 MB.*\(Refused\).*private window.*an ordinary window/,
  );
});

test("results in memory count against its limit until they are released", async (t) => {
  const { prepare } = lacking(["permissionToStore"]);
  // Room for one result, of 2.7 MB.
  const edit = { "/browser/held.js": (text) => text.replace("= 2e9", "= 4e6") };
  const { page } = await openEngineIn(t, browser, { files: [model], prepare, edit });
  const [message, afterwards] = await page.evaluate(async () => {
    const { file } = await engine.quantizeModel(files);
    const { message } = await engine.quantizeModel(files).catch((error) => error);
    await engine.release(file);
    return [message, await outcome(engine.quantizeModel(files))];
  });
  assert.match(message, /earlier results take 3 MB.*remove some of those/);
  assert.equal(afterwards, "resolved");
});

test("without AbortSignal.any, calls and requests run, are cancelled, and end with the engine", async (t) => {
  const silent = await listen(() => undefined);
  t.after(silent.close);
  const { page } = await openWithout(t, ["signalAny"], { files: [sample] });
  const results = await page.evaluate(async (url) => {
    const reached = await outcome(engine.inspect(`${location.origin}/index.js`));
    const wrong = await outcome(engine.plan(files, { signal: new AbortController() }));
    const early = await outcome(engine.plan(files, { signal: AbortSignal.abort() }));
    const late = await outcome(engine.inspect(url, { signal: AbortSignal.timeout(200) }));
    const made = await hash((await engine.quantizeModel(files)).file);
    const ended = outcome(engine.inspect(url));
    await engine.close();
    return [reached, wrong, early, late, made, await ended];
  }, `${silent.url}/model.safetensors`);
  const made = await fromCommand(sample);
  assert.deepEqual(results, ["foreign-file", "invalid-option", "AbortError", "TimeoutError", made, "closed"]);
});

test("without createWritable, an output is refused with the way out", async (t) => {
  const { page } = await openWithout(t, ["writableFiles"], { files: [sample] });
  const [code, message, kept] = await page.evaluate(async () => {
    const output = await (await navigator.storage.getDirectory()).getFileHandle("out", { create: true });
    const { code, message } = await engine.quantizeModel(files, { output }).catch((error) => error);
    return [code, message, await outcome(engine.quantizeModel(files))];
  });
  assert.deepEqual([code, kept], ["unsupported", "resolved"]);
  assert.match(message, /leave `output` out/);
});

test("without Symbol.asyncDispose, what a bundler makes of `await using` closes a layer and the engine", async (t) => {
  const { page } = await openWithout(t, ["disposal"], { files: [sample], threads: 1 });
  const results = await page.evaluate(async () => {
    const key = Symbol.for("Symbol.asyncDispose");
    const layer = await engine.createLinear(Float32Array.of(1, 1), { shape: [1, 2] });
    await layer[key]();
    const forward = await outcome(layer.forward(Float32Array.of(1, 2)));
    await engine[key]();
    return [forward, await outcome(engine.plan(files))];
  });
  assert.deepEqual(results, ["closed", "closed"]);
});

test("without SharedArrayBuffer, an isolated page has one thread, and says why", async (t) => {
  const { page } = await openWithout(t, ["sharedBuffers"]);
  const results = await page.evaluate(() => [engine.threads, engine.fallback]);
  assert.deepEqual(results, [1, "this browser has no SharedArrayBuffer"]);
});

test("the site's styles need no light-dark(), which Safari has from 17.5", () => {
  const assets = join(root, "dist/site/assets");
  const styles = readdirSync(assets).filter((name) => name.endsWith(".css"));
  assert.ok(styles.length > 0);
  for (const name of styles) assert.doesNotMatch(readFileSync(join(assets, name), "utf8"), /light-dark\(/);
});

test("without byte streams, storage and 64-bit memory at once, the page makes the command's GGUF, and runs it", async (t) => {
  const names = ["byteStreams", "storage", "signalAny", "memory64"];
  const page = await openSite(t, browser, lacking(names, `/some/path/assets/${workerScript()}`));
  const llama = saveLlama("llama");
  // Without a chat template, the page has the model continue the text.
  save("llama/tokenizer_config.json", "{}");
  await drop(page, llama);
  assert.equal((await quantize(page)).hash, await fromCommandAs("gguf", llama));

  assert.match(await answerTo(page, "ab"), /^ab[ab]+$/);
  const fetched = page.server.requests.filter((path) => /wllama.*\.wasm$/.test(path));
  const compat = readFileSync(join(root, "node_modules/@wllama/wllama-compat/wasm/wllama.wasm"));
  assert.equal(new Set(fetched).size, 1);
  assert.ok(compat.equals(readFileSync(fetched[0].replace("/some/path", join(root, "dist/site")))));
});
