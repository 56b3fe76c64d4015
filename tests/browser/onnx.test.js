// ONNX on the page, and our files in transformers.js. Only a browser tells: in Node it has a fuller runtime.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";

import * as vite from "vite";

import { SLOW, launch } from "../support/browser.js";
import {
  fromCommand,
  fromCommandAs,
  inOnnx,
  needsOnnx,
  place,
  save,
  saveArray,
  saveGraph,
  saveLlama,
  wave,
} from "../support/models.js";
import { root, serve } from "../support/server.js";
import { choosePurpose, drop, openOptions, openSite, quantize } from "../support/site.js";
import { settled } from "./page.js";

const browser = await launch();
after(browser.close);

const MINILM = "Xenova/all-MiniLM-L6-v2";
const sentences = readFileSync(join(root, "tests/support/sentences.txt"), "utf8").trim().split("\n");

/** A page in the folder of the test's files. transformers.js is as it comes, and gets its runtime in its CDN's place. */
async function openRuntime(t) {
  const library = join(root, "node_modules/@huggingface/transformers/dist");
  const server = await serve({ "/library/": library, "/source/": inOnnx(MINILM), "/": place("") });
  const page = await browser.context.newPage();
  t.after(() => page.close().then(server.close));
  await page.route("https://cdn.jsdelivr.net/**", (route) => {
    const path = join(root, "node_modules/onnxruntime-web/dist", basename(route.request().url()));
    assert.match(path, /asyncify/);
    return route.fulfill({ path, headers: { "Access-Control-Allow-Origin": "*" } });
  });
  await page.goto(`${server.url}/blank`);
  const imports = { "@huggingface/transformers": "/library/transformers.min.js" };
  await page.addScriptTag({ type: "importmap", content: JSON.stringify({ imports }) });
  return page;
}

/** Runs the lines that a result shows, and gives what `use` makes of their pipeline. */
function withPipeline(page, lines, use, argument) {
  const module = `${lines.join("\n")}\nexport default [run, ${use}];`;
  return page.evaluate(
    async ([module, argument]) => {
      const [run, use] = (await import(URL.createObjectURL(new Blob([module], { type: "text/javascript" }))))
        .default;
      return use(run, argument).finally(() => run.dispose());
    },
    [module, argument],
  );
}

/** Writes a folder among the test's files, and gives the lines that load it. */
function linesFor(source, ...options) {
  const call = ["quantize", source, "--format=onnx", "--json", ...options];
  return JSON.parse(execFileSync(process.env.FEWBITS, call, { cwd: place("") }));
}

test("transformers.js loads MiniLM in each scheme, and embeds as the source does", needsOnnx, async (t) => {
  const page = await openRuntime(t);
  const embed = async (run, texts) => {
    const vectors = [];
    for (const text of texts) vectors.push([...(await run(text, { pooling: "mean", normalize: true })).data]);
    return vectors;
  };
  const ofSource = [
    'import { env, pipeline } from "@huggingface/transformers";',
    "env.allowLocalModels = true;",
    'const run = await pipeline("feature-extraction", "./source", { dtype: "fp32" });',
  ];
  const expected = await withPipeline(page, ofSource, embed, sentences);
  for (const [scheme, least, ...options] of [
    ["nbits8", 0.998],
    ["nbits4", 0.976],
    ["nf4", 0.97],
    ["int8", 0.99, "--split-size=8MB"],
  ]) {
    const { usage } = linesFor(inOnnx(MINILM), `--scheme=${scheme}`, "-o", "minilm-{scheme}", ...options);
    const actual = await withPipeline(page, usage, embed, sentences);
    const cosines = actual.map((vector, row) => vector.reduce((sum, x, i) => sum + x * expected[row][i], 0));
    const mean = cosines.reduce((sum, cosine) => sum + cosine) / sentences.length;
    t.diagnostic(`${scheme}: ${mean.toFixed(4)}`);
    assert.ok(mean >= least, `${scheme}: ${mean}`);
  }
});

test(
  "a decoder with a cache writes on as its source does",
  { skip: SLOW.skip || needsOnnx.skip },
  async (t) => {
    const page = await openRuntime(t);
    const { usage } = linesFor(inOnnx("exported/distilgpt2"), "-o", "decoder-{scheme}");
    const write = async (run, prompt) =>
      (await run(prompt, { max_new_tokens: 6, do_sample: false }))[0].generated_text;
    const text = await withPipeline(page, usage, write, "Monday, Tuesday, Wednesday,");
    t.diagnostic(text);
    assert.match(text, /Wednesday, Thursday, Friday, Saturday/);
  },
);

test("the page makes the command's archive of MiniLM, and its lone file", needsOnnx, async (t) => {
  const page = await openSite(t, browser);
  await drop(page, inOnnx(MINILM));
  await page.getByText("90.4 MB becomes 18.3 MB").waitFor();
  await settled(page);
  await page.getByText("in /encoder/layer.0/attention/self/query/MatMul").waitFor();
  const archive = { name: "all-MiniLM-L6-v2-nbits8.zip", hash: await fromCommandAs("zip", inOnnx(MINILM)) };
  assert.deepEqual(await quantize(page), archive);
  await page.getByText('pipeline("feature-extraction", "./all-MiniLM-L6-v2-nbits8"').waitFor();

  await openOptions(page);
  await page.uncheck("#zip");
  const hash = await fromCommandAs("onnx", inOnnx(MINILM), "--scheme=nbits4");
  assert.deepEqual(await quantize(page, "nbits4"), { name: "all-MiniLM-L6-v2-nbits4.onnx", hash });
});

test("the page tells how to export safetensors, and fetches the larger module only for ONNX", async (t) => {
  const page = await openSite(t, browser);
  const hasFullModule = () => page.server.requests.some((path) => /full-.*\.wasm$/.test(path));
  await drop(page, saveLlama("llama"));
  await choosePurpose(page, "onnx");
  await page.getByRole("alert").getByText("optimum-cli export onnx").waitFor();
  assert.ok(!hasFullModule());

  const graph = saveGraph("loose/voice.onnx", "voice.onnx.data");
  await drop(page, graph, place("loose/voice.onnx.data"));
  await page.getByText("Weights from voice.onnx, voice.onnx.data").waitFor();
  assert.deepEqual(await quantize(page), {
    name: "voice-nbits8.onnx",
    hash: await fromCommandAs("onnx", graph),
  });
  assert.ok(hasFullModule());
});

test("the page packs a NumPy array with its ids", async (t) => {
  const page = await openSite(t, browser);
  const [array, ids] = [saveArray("notes.npy", wave(3 * 384), 384), save("ids.json", '["a", "b", 3]')];
  await drop(page, array);
  await openOptions(page);
  await page.setInputFiles("#ids", ids);
  assert.deepEqual(await quantize(page), {
    name: "notes-embedding4.safetensors",
    hash: await fromCommand(array, "--ids", ids),
  });
  await page.getByText("openVectors(").waitFor();
});

test(
  "the search example finds a page of the manual, without isolation or a call to anyone",
  needsOnnx,
  async (t) => {
    const example = join(root, "examples/search");
    const [publicDir, outDir] = [place("example/public"), place("example/dist")];
    execFileSync(process.execPath, ["prepare.js", inOnnx(MINILM), publicDir], { cwd: example });
    await vite.build({ root: example, publicDir, logLevel: "error", build: { outDir } });
    const server = await serve({ "/": outDir }, { isolated: false });
    const page = await browser.context.newPage();
    t.after(() => page.close().then(server.close));
    const origins = new Set();
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    await page.goto(server.url);
    await page.getByLabel("Ask the manual").fill("I trained a LoRA. How do I run it in Ollama?");
    await page.getByRole("button", { name: "Search" }).click();
    assert.match(await page.getByRole("listitem").first().innerText(), /^adapters\.md: /);
    assert.deepEqual([...origins], [server.url]);
  },
);
