// Models on disk, and the command that the browser is compared with.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { createReadStream, mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { root } from "./server.js";

export const sample = join(root, "www/public/sample.safetensors");

const folder = mkdtempSync(join(tmpdir(), "fewbits-models-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export const place = (name) => join(folder, name);

export function save(name, bytes) {
  mkdirSync(dirname(place(name)), { recursive: true });
  writeFileSync(place(name), bytes);
  return place(name);
}

export const wave = (count) => Float32Array.from({ length: count }, (_, i) => Math.sin(i * 12.9898) * 0.05);

/** `tensors` maps names to Float32Arrays, or to numbers of zeros, which take no room on disk. */
export function saveModel(name, tensors) {
  const header = {};
  let end = 0;
  for (const [tensor, values] of Object.entries(tensors)) {
    const count = values.length ?? values;
    header[tensor] = { dtype: "F32", shape: [count / 64, 64], data_offsets: [end, (end += 4 * count)] };
  }
  const json = Buffer.from(JSON.stringify(header));
  const path = save(name, Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json]));
  let size = 8 + json.length;
  for (const values of Object.values(tensors)) {
    if (values.length) writeFileSync(path, values, { flag: "a" });
    truncateSync(path, (size += 4 * (values.length ?? values)));
  }
  return path;
}

export async function sha256(path) {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

export function fewbits(...args) {
  return JSON.parse(execFileSync(process.env.FEWBITS, [...args, "--json"], { maxBuffer: Infinity }));
}

/** The SHA-256 of what the command makes of `source`. */
export function fromCommand(source, ...options) {
  fewbits("quantize", source, "-o", place("command.safetensors"), "--force", ...options);
  return sha256(place("command.safetensors"));
}
