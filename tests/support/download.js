// `download.js MODEL_ID FILE` fetches a model's file of that name from Hugging Face.
import { createWriteStream, mkdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { pipeline } from "node:stream/promises";

const [id, path] = process.argv.slice(2);
const hub = process.env.HF_ENDPOINT ?? "https://huggingface.co";
const response = await fetch(`${hub}/${id}/resolve/main/${basename(path)}`);
if (!response.ok) throw new Error(`${id} did not download: status ${response.status}`);
mkdirSync(dirname(path), { recursive: true });
await pipeline(response.body, createWriteStream(path));
