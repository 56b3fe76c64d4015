// `hub-job.js MODEL COMMAND BYTES_PER_SECOND` makes a model into q4_k_m from a stand-in for the hub that limits each
// connection. It prints the seconds that the weights take over one connection, the command's, and the package's in Node.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { createEngine } from "../../web/dist/node/index.js";
import { COMMIT, serveHub } from "./hub.js";
import { place, sha256 } from "./models.js";

const [model, command, bytesPerSecond] = process.argv.slice(2);
let close;
const hub = await serveHub({ after: (hook) => (close = hook) }, model);
hub.faults.bytesPerSecond = Number(bytesPerSecond);
process.env.HF_ENDPOINT = hub.url;
const engine = await createEngine({ threads: 2 });

const works = [
  async () => (await fetch(`${hub.url}/owner/tiny/resolve/${COMMIT}/model.safetensors`)).arrayBuffer(),
  () => promisify(execFile)(command, ["quantize", "owner/tiny", "--threads=2", "-o", place("command.gguf")]),
  () => engine.quantizeModel("owner/tiny", { output: place("package.gguf") }),
];
const runs = [];
for (const work of works) {
  const start = performance.now();
  await work();
  runs.push({ seconds: (performance.now() - start) / 1e3 });
}
await engine.close();
close();
if ((await sha256(place("command.gguf"))) !== (await sha256(place("package.gguf"))))
  throw new Error("the files differ");
process.stdout.write(JSON.stringify(runs));
