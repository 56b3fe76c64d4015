#!/usr/bin/env node
// `npx fewbits`: runs the native command, which is in a package of its own for each platform.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const platform = `${process.platform}-${process.arch}`;
const companion = `fewbits-${platform}`;

function fail(message: string): never {
  console.error(`error: ${message}`);
  process.exit(1);
}

function locate(): string {
  try {
    return require.resolve(`${companion}/${process.platform === "win32" ? "fewbits.exe" : "fewbits"}`);
  } catch {
    const { version, optionalDependencies = {} } = require("fewbits/package.json") as {
      version: string;
      optionalDependencies?: Record<string, string>;
    };
    const otherwise = "build it with `cargo install fewbits-cli`. The library works without it";
    if (!(companion in optionalDependencies)) {
      fail(`there is no fewbits command for ${platform}; ${otherwise}`);
    }
    return fail(
      `the fewbits command is in the optional package ${companion}, which is not installed; run ` +
        `\`npm install ${companion}@${version}\`, or on a Linux without glibc ${otherwise}`,
    );
  }
}

const program = locate();
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });

// The command removes its unfinished output before it ends, so this process must outlast it. On Windows the console
// tells the command itself, and `kill` would end it on the spot.
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
for (const signal of SIGNALS) process.on(signal, () => process.platform === "win32" || child.kill(signal));

child.on("error", ({ message }) => fail(`cannot start ${program} (${message})`));
child.on("exit", (status, signal) => {
  process.exitCode = status ?? 1;
  if (!signal) return;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
