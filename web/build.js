// Starts dist/ afresh with the generated modules, which tsc does not copy.
import { cpSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
cpSync("src/wasm", "dist/wasm", { recursive: true });
