// `prepare.js [MODEL] [FOLDER]` makes the two things that the app ships: a small encoder, and the vectors of the manual.
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { pipeline } from "@huggingface/transformers";
import { createEngine } from "fewbits";

const [model = "Xenova/all-MiniLM-L6-v2", folder = "public"] = process.argv.slice(2);
const encoder = resolve(folder, "minilm");
const engine = await createEngine();

mkdirSync(folder, { recursive: true });
rmSync(encoder, { recursive: true, force: true });
const report = await engine.quantizeModel(model, { format: "onnx", output: encoder });
console.log(`The encoder's ${report.inputBytes} bytes became ${report.outputBytes}`);

const docs = new URL("../../docs/", import.meta.url);
const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
const sections = pages.flatMap((page) => {
  const texts = readFileSync(new URL(page, docs), "utf8").split(/^#+ /m).slice(1);
  return texts.map((text) => ({ id: `${page}: ${text.split("\n")[0]}`, text: text.slice(0, 500) }));
});

const embed = await pipeline("feature-extraction", encoder);
const { data, dims } = await embed(
  sections.map(({ text }) => text),
  { pooling: "mean" },
);
const packed = await engine.quantize(data, {
  scheme: "embedding4",
  shape: dims,
  ids: sections.map(({ id }) => id),
});
writeFileSync(join(folder, "vectors.safetensors"), packed.bytes);
console.log(`${sections.length} vectors take ${packed.bytes.length} bytes`);
await engine.close();
