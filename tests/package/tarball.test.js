// The tarball, installed in fresh projects.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

import { publint } from "publint";
import * as vite from "vite";
import webpack from "webpack";

import { launch } from "../support/browser.js";
import { fewbits, filesIn, fromCommand, place, sample, save } from "../support/models.js";
import { ISOLATION, root, serve } from "../support/server.js";

const browser = await launch();
after(browser.close);

const tarball = filesIn(join(root, "dist")).find((path) => /fewbits-\d.*\.tgz$/.test(path));
const run = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: "utf8", timeout: 120_000 });
const tool = (name, args, cwd) => run(join(root, "node_modules/.bin", name), args, cwd);

const gzippedSize = (paths) => paths.reduce((sum, path) => sum + gzipSync(readFileSync(path)).length, 0);

const PROGRAM = `
  import { createEngine } from "fewbits";
  import { open } from "fewbits/decode";

  const engine = await createEngine({ threads: 2 });
  const { file } = await engine.quantizeModel("./sample.safetensors");
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  const hash = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const weights = await open(file);
  const { length } = await weights.get(weights.tensors[1].name);
  await engine.close();
  const outcome = [engine.fallback ?? engine.threads, hash, length].join();
  if (typeof document === "object") document.body.textContent = outcome;
  else console.log(outcome);`;
const expected = `2,${await fromCommand(sample)},110592`;

function project(name, head = '<script type="module" src="main.js"></script>') {
  const folder = dirname(save(`${name}/package.json`, '{ "private": true, "type": "module" }'));
  run("npm", ["install", "--offline", "--no-audit", "--silent", tarball], folder);
  save(`${name}/main.js`, PROGRAM);
  save(`${name}/index.html`, `<!doctype html><title>test</title>${head}<body></body>`);
  cpSync(sample, join(folder, "sample.safetensors"));
  return folder;
}

async function visit(t, url, selector = "body") {
  const page = await browser.context.newPage();
  t.after(() => page.close());
  const failed = new Promise((_, reject) => page.on("pageerror", reject));
  await page.goto(url);
  return Promise.race([failed, page.textContent(`${selector}:has-text(",")`)]);
}

/** Serves `built`, with the sample in it. */
async function visitBuilt(t, built) {
  cpSync(sample, join(built, "sample.safetensors"));
  const server = await serve({ "/": built });
  t.after(server.close);
  return visit(t, server.url);
}

test("it runs a threaded job without a bundler", async (t) => {
  const imports = {
    fewbits: "./node_modules/fewbits/dist/index.js",
    "fewbits/decode": "./node_modules/fewbits/dist/decode/index.js",
  };
  const head = `<script type="importmap">${JSON.stringify({ imports })}</script><script type="module" src="main.js"></script>`;
  assert.equal(await visitBuilt(t, project("plain", head)), expected);
});

test("it runs a threaded job in Vite's dev server", async (t) => {
  const server = await vite.createServer({
    root: project("dev"),
    logLevel: "warn",
    server: { host: "127.0.0.1", port: 0, headers: ISOLATION },
  });
  t.after(() => server.close());
  await server.listen();
  assert.equal(await visit(t, server.resolvedUrls.local[0]), expected);
});

test("it runs a threaded job in a Vite build", async (t) => {
  const folder = project("vite");
  await vite.build({ root: folder, logLevel: "warn" });
  assert.equal(await visitBuilt(t, join(folder, "dist")), expected);
});

test("it runs a threaded job in a webpack build", async (t) => {
  const folder = project("webpack", '<script defer src="main.js"></script>');
  const config = {
    mode: "production",
    context: folder,
    entry: "./main.js",
    output: { path: join(folder, "dist") },
    performance: false,
  };
  const { errors, warnings } = (await promisify(webpack)(config)).toJson("errors-warnings");
  assert.deepEqual([errors, warnings], [[], []]);
  cpSync(join(folder, "index.html"), join(folder, "dist/index.html"));
  assert.equal(await visitBuilt(t, join(folder, "dist")), expected);
});

test("it runs a threaded job in Node, and its types need no DOM there and allow `await using`", () => {
  const folder = project("node");
  assert.equal(run(process.execPath, ["main.js"], folder).trim(), expected);
  const readme = readFileSync(join(folder, "node_modules/fewbits/README.md"), "utf8");
  const examples = [...readme.matchAll(/```ts\n(.*?)```/gs)].map(([, code], index) =>
    save(`node/readme-${index}.ts`, code),
  );
  assert.ok(examples.length > 0);
  const disposal = `import { createEngine } from "fewbits";
    await using engine = await createEngine();
    await using layer = await engine.createLinear(new Float32Array(4), { shape: [2, 2] });
    await using compressor = await engine.createCompressor({ shape: [2, 2] });`;
  examples.push(save("node/disposal.ts", disposal));
  const types = ["--types", "node", "--typeRoots", join(root, "node_modules/@types")];
  tool(
    "tsc",
    ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023", ...types, ...examples],
    folder,
  );
});

test("publint and attw find nothing", async () => {
  const { messages } = await publint({
    pack: { tarball: new Uint8Array(readFileSync(tarball)).buffer },
    level: "warning",
  });
  assert.deepEqual(messages, []);
  tool("attw", [tarball, "--profile", "esm-only"], root);
});

test("the example app decodes without isolation, and is at most 30 kB gzipped", async (t) => {
  const folder = project("example");
  for (const name of ["index.html", "main.ts", "make-weights.js"])
    cpSync(join(root, "examples/decode", name), place(`example/${name}`));
  run(process.execPath, ["make-weights.js", sample], folder);
  await vite.build({ root: folder, logLevel: "warn" });
  const assets = filesIn(join(folder, "dist/assets"));
  const size = gzippedSize(assets);
  t.diagnostic(`${size} bytes`);
  assert.ok(size <= 30_000 && assets.some((path) => path.endsWith(".wasm")), `${size} bytes`);
  const server = await serve({ "/": join(folder, "dist") }, { isolated: false });
  t.after(server.close);
  assert.match(await visit(t, server.url, "output"), /^192 × 576, root mean square 0\.\d{4}$/);
});

test("`fewbits/vectors` searches without isolation, and adds at most 40 kB gzipped", async (t) => {
  const folder = project("vectors");
  const program = `
    import { openVectors } from "fewbits/vectors";
    const vectors = await openVectors("./rows.safetensors", { tensor: "model.layers.15.self_attn.k_proj.weight" });
    document.body.textContent = [vectors.length, vectors.search(vectors.row(5))[0].index].join();`;
  save("vectors/main.js", program);
  await vite.build({ root: folder, logLevel: "warn" });
  const size = gzippedSize(filesIn(join(folder, "dist/assets")));
  t.diagnostic(`${size} bytes`);
  assert.ok(size <= 40_000, `${size} bytes`);
  fewbits("quantize", sample, "--scheme=embedding4", "-o", join(folder, "dist/rows.safetensors"));
  const server = await serve({ "/": join(folder, "dist") }, { isolated: false });
  t.after(server.close);
  assert.equal(await visit(t, server.url), "192,5");
});
