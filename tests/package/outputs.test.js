// Outputs in Node: the paths that they may take, and what is left when a process ends.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { setVariables } from "../support/environment.js";
import { serveHub } from "../support/hub.js";
import {
  filesIn,
  place,
  sample,
  save,
  saveImatrix,
  saveLlama,
  saveModel,
  saveShards,
  wave,
} from "../support/models.js";
import { root } from "../support/server.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const llama = saveLlama("llama");
const large = saveModel("large.safetensors", { huge: 2 ** 31 });
const checkpoint = { format: "transformers" };

function emptyFolder(name) {
  mkdirSync(place(name));
  return place(name);
}

/** Runs `script` with an `engine`, and with `folder` for its temporary files. */
async function runProgram(script, folder, ...given) {
  const program = `import { createEngine } from "fewbits";
    const engine = await createEngine({ threads: 1 });
    const given = process.argv.slice(1);
    ${script}`;
  const options = {
    cwd: root,
    timeout: 60_000,
    killSignal: "SIGKILL",
    env: { ...process.env, TMPDIR: folder },
  };
  const child = spawn(process.execPath, ["--input-type=module", "--eval", program, ...given], options);
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "exit"),
  ]);
  return { stdout, stderr, ending: status ?? signal };
}

test("a bad output is found before any request", async (t) => {
  const hub = await serveHub(t, llama);
  symlinkSync(place("nowhere"), place("dangling"));
  for (const [output, options, code] of [
    [place("absent/out.gguf"), {}, "write-failed"],
    [place(`${"long".repeat(100)}.gguf`), {}, "write-failed"],
    [emptyFolder("folder.gguf"), {}, "invalid-option"],
    [place("out.tflite"), {}, "invalid-option"],
    [llama, checkpoint, "invalid-option"],
    [large, checkpoint, "invalid-option"],
    [place("dangling"), checkpoint, "invalid-option"],
  ]) {
    await assert.rejects(engine.quantizeModel("owner/tiny", { ...options, output, endpoint: hub.url }), {
      code,
    });
  }
  assert.deepEqual(hub.requests, []);
});

test("an empty folder is filled and not replaced, be it the working folder, a link or a new disk", async (t) => {
  const earlier = process.cwd();
  t.after(() => process.chdir(earlier));
  process.chdir(emptyFolder("here"));
  symlinkSync(emptyFolder("linked"), place("link"));
  mkdirSync(join(emptyFolder("disk"), "lost+found"));
  for (const output of [".", place("link"), place("disk")]) {
    const { ino } = statSync(output);
    const { files } = await engine.quantizeModel(llama, { ...checkpoint, output });
    const found = readdirSync(output).filter((name) => name !== "lost+found");
    assert.deepEqual(found.sort(), files.map(({ name }) => name).sort());
    assert.equal(statSync(output).ino, ino);
  }
});

test("an empty folder stays empty after a failure, and keeps what is put there meanwhile", async () => {
  const output = emptyFolder("contested");
  await assert.rejects(engine.quantizeModel(sample, { ...checkpoint, output }));
  assert.deepEqual(readdirSync(output), []);
  const onProgress = () => save("contested/config.json", "theirs");
  await assert.rejects(
    engine.quantizeModel(llama, { ...checkpoint, output, onProgress }),
    /not an empty folder/,
  );
  assert.deepEqual(
    filesIn(output).map((path) => readFileSync(path, "utf8")),
    ["theirs"],
  );
});

test("an output replaces no input, and hides no shards", async () => {
  const imatrix = saveImatrix("imatrix.gguf", "blk.0.attn_q.weight", wave(256).map(Math.abs));
  await assert.rejects(engine.quantizeModel(llama, { imatrix, output: imatrix }), /is the source/);
  const folder = dirname(saveShards("shards")[0]);
  await assert.rejects(
    engine.quantizeModel(folder, { output: join(folder, "model.safetensors") }),
    /would hide/,
  );
  assert.equal(readdirSync(folder).length, 2);
  // One file is named by its path, so nothing can hide it.
  const single = saveModel("single/big.safetensors", { w: wave(64) });
  await engine.quantizeModel(single, { output: place("single/model.safetensors") });
});

test("an onProgress that throws or rejects is shown once, and the job goes on", async () => {
  const script = `
    const fail = () => { throw new Error("a typo"); };
    for (const onProgress of [fail, async () => fail()])
      console.log((await engine.quantizeModel(given[0], { onProgress })).file.size > 0);`;
  const { stdout, stderr, ending } = await runProgram(script, emptyFolder("throwing"), sample);
  assert.deepEqual([ending, stdout, stderr.match(/Error: a typo/g).length], [0, "true\ntrue\n", 2]);
});

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  test(`${signal} ends the process as ever, and leaves no draft and no kept file`, async () => {
    const folder = emptyFolder(signal);
    const script = `
      await engine.quantizeModel(given[0]);
      await engine.quantizeModel(given[1], { output: given[2], onProgress: () => process.kill(process.pid, given[3]) });`;
    const { ending } = await runProgram(
      script,
      folder,
      sample,
      large,
      join(folder, "out.safetensors"),
      signal,
    );
    assert.deepEqual([ending, readdirSync(folder)], [signal, []]);
  });
}

test("a program that listens for SIGINT itself decides what follows", async () => {
  const script = `
    const { file } = await engine.quantizeModel(given[0]);
    const alive = setInterval(() => undefined, 1000);
    await new Promise((resolve) => process.once("SIGINT", resolve).kill(process.pid, "SIGINT"));
    clearInterval(alive);
    console.log((await engine.inspect(file)).format);
    await engine.close();
    console.log(process.listenerCount("SIGINT"));`;
  const { stdout, ending } = await runProgram(script, emptyFolder("own"), sample);
  assert.deepEqual([ending, stdout], [0, "fewbits\n0\n"]);
});

test("a cleaner that removes the temporary folders harms no later job", async (t) => {
  setVariables(t, { TMPDIR: emptyFolder("cleaned") });
  const { file } = await engine.quantizeModel(sample);
  const folders = filesIn(place("cleaned"));
  assert.equal(folders.length, 1);
  rmSync(folders[0], { recursive: true });
  assert.equal((await engine.quantizeModel(sample)).file.size, file.size);
  await engine.release(file);
});
