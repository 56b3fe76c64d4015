// `pack.js FOLDER` writes the package's tarball there, and `pack.js FOLDER PROGRAM` that of this platform's command.
//
// The command's packages become optional dependencies only here. In the workspace, npm would look for them in a registry.
import { execSync } from "node:child_process";
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

/** Those that `.github/workflows/build.yml` builds. */
const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

const [folder, program] = process.argv.slice(2);
const here = (path) => new URL(path, import.meta.url);
const manifest = JSON.parse(readFileSync(here("package.json"), "utf8"));
const { version, license } = manifest;

function stageLibrary(stage) {
  for (const name of ["dist", "README.md"]) cpSync(here(name), join(stage, name), { recursive: true });
  const optionalDependencies = Object.fromEntries(PLATFORMS.map((name) => [`fewbits-${name}`, version]));
  return { ...manifest, scripts: undefined, optionalDependencies };
}

function stageCommand(stage) {
  const { platform, arch } = process;
  const copy = join(stage, basename(program));
  cpSync(program, copy);
  chmodSync(copy, 0o755);
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(here(`../${name}`), join(stage, name));
  const description = `The fewbits command for ${platform} on ${arch}. The package fewbits installs and runs it.`;
  writeFileSync(join(stage, "README.md"), `${description}\n`);
  return {
    name: `fewbits-${platform}-${arch}`,
    version,
    description,
    license,
    os: [platform],
    cpu: [arch],
    libc: platform === "linux" ? ["glibc"] : undefined,
    // Yarn would otherwise keep it in an archive, where it cannot be run.
    preferUnplugged: true,
  };
}

const stage = mkdtempSync(join(tmpdir(), "fewbits-pack-"));
try {
  const staged = program ? stageCommand(stage) : stageLibrary(stage);
  writeFileSync(join(stage, "package.json"), `${JSON.stringify(staged, null, 2)}\n`);
  const env = { ...process.env, npm_config_pack_destination: resolve(folder) };
  execSync("npm pack --silent", { cwd: stage, env, stdio: "inherit" });
} finally {
  rmSync(stage, { recursive: true });
}
