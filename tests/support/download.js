// `download.js MODEL_ID FOLDER FILE...` fetches a model's files from Hugging Face.
import { createWriteStream, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";

const [id, folder, ...files] = process.argv.slice(2);
const hub = process.env.HF_ENDPOINT ?? "https://huggingface.co";
for (const file of files) {
  const response = await fetch(`${hub}/${id}/resolve/main/${file}`);
  if (!response.ok) throw new Error(`${file} of ${id} did not download: status ${response.status}`);
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  await pipeline(response.body, createWriteStream(join(folder, file)));
}
