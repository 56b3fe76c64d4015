import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { fewbits, place } from "./models.js";
import { root } from "./server.js";

/** Options for a test that needs Python. */
export const needsPython = { skip: !process.env.PYTHON && "Python is not installed" };

const read = (path) =>
  JSON.parse(execFileSync(process.env.PYTHON, [join(root, "tests/interop/read_safetensors.py"), path]));

/** Python's safetensors must open the quantized file, and find the source's tensors in the restored one. */
export function checkWithPython(source, scheme) {
  const quantized = place("quantized.safetensors");
  const restored = place("restored.safetensors");
  const report = fewbits("quantize", source, "-o", quantized, "--force", "--scheme", scheme);
  const stored = Object.values(read(quantized)).reduce((sum, [, , size]) => sum + size, 0);
  assert.equal(
    stored,
    report.tensors.reduce((sum, tensor) => sum + tensor.outputBytes, 0),
  );
  fewbits("dequantize", quantized, "-o", restored, "--force");
  assert.deepEqual(read(restored), read(source));
}
