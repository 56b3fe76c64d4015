// Starts dist/ afresh with the generated modules and the licences, which tsc does not copy.
import { cpSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
cpSync("src/wasm", "dist/wasm", { recursive: true });
for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(`../${name}`, `dist/${name}`);
