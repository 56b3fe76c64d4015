// `make-weights.js MODEL` compresses the weights that the app ships.
import { mkdirSync } from "node:fs";

import { createEngine } from "fewbits";

const [model = "../../www/public/sample.safetensors"] = process.argv.slice(2);
mkdirSync("public", { recursive: true });
const engine = await createEngine();
const report = await engine.quantizeModel(model, {
  scheme: "nf4",
  nested: true,
  output: "public/weights.safetensors",
});
await engine.close();
console.log(`${report.inputBytes} bytes became ${report.outputBytes}`);
