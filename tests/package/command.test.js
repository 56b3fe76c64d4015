// `npx fewbits`, from the two tarballs in a fresh project.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { fewbits, filesIn, place, sample, save, saveModel } from "../support/models.js";
import { root } from "../support/server.js";

const library = filesIn(join(root, "dist")).find((path) => /fewbits-\d.*\.tgz$/.test(path));
mkdirSync(place("packed"));
execFileSync(process.execPath, [join(root, "web/pack.js"), place("packed"), process.env.FEWBITS]);
const [command] = filesIn(place("packed"));

function project(name, ...tarballs) {
  const cwd = dirname(save(`${name}/package.json`, '{ "private": true }'));
  execFileSync("npm", ["install", "--offline", "--no-audit", "--silent", ...tarballs], { cwd });
  return cwd;
}

const npx = (cwd, ...words) =>
  spawnSync("npx", ["--offline", "fewbits", ...words], { cwd, encoding: "utf8" });
const launcherIn = (folder) => join(folder, "node_modules/.bin/fewbits");
const whole = project("whole", library, command);

test("it writes the command's bytes, and passes on arguments and the exit status", () => {
  const name = "a b $HOME.safetensors";
  assert.equal(npx(whole, "quantize", sample, "-o", name).status, 0);
  fewbits("quantize", sample, "-o", place("expected.safetensors"));
  assert.ok(readFileSync(join(whole, name)).equals(readFileSync(place("expected.safetensors"))));
  assert.equal(npx(whole, "quantize", sample, "-o", name).status, 1);
  assert.equal(npx(whole, "quantize", "--no-such-flag").status, 2);
});

test("a signal reaches the command, which cleans up before the launcher ends", async () => {
  const large = saveModel("large.safetensors", { zeros: 2 ** 31 });
  const job = spawn(launcherIn(whole), ["quantize", large, "-o", "cut.safetensors"], { cwd: whole });
  const drafts = () => readdirSync(whole).filter((name) => name.endsWith(".partial"));
  while (drafts().length === 0 && job.exitCode === null) await setTimeout(5);
  job.kill("SIGTERM");
  assert.deepEqual(await once(job, "exit"), [1, null]);
  assert.deepEqual([drafts(), existsSync(join(whole, "cut.safetensors"))], [[], false]);
});

test("without its package, or on another platform, it says what to do", () => {
  const bare = project("bare", library);
  const missing = npx(bare, "--version");
  assert.equal(missing.status, 1);
  assert.match(missing.stderr, /npm install fewbits-\w+-\w+@\d/);

  const pretence = save("riscv.cjs", 'Object.defineProperty(process, "arch", { value: "riscv64" });');
  const foreign = spawnSync(process.execPath, ["--require", pretence, launcherIn(whole)], {
    encoding: "utf8",
  });
  assert.equal(foreign.status, 1);
  assert.match(foreign.stderr, /no fewbits command for \w+-riscv64; build it with `cargo install/);
});

test("the workflow builds as many commands as the package names", () => {
  const { optionalDependencies } = JSON.parse(readFileSync(join(whole, "node_modules/fewbits/package.json")));
  const [, runners] = /os: \[(.*)\]/.exec(readFileSync(join(root, ".github/workflows/build.yml"), "utf8"));
  assert.equal(runners.split(",").length, Object.keys(optionalDependencies).length);
});
