// Semantic search without a server: a quantized MiniLM embeds the question, and packed vectors are searched for it.

import { env, pipeline } from "@huggingface/transformers";
import { openVectors } from "fewbits/vectors";
import mjs from "onnxruntime-web/ort-wasm-simd-threaded.asyncify.mjs?url";
import wasm from "onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm?url";

const [form, input, button, output, list] = [
  document.querySelector("form"),
  document.querySelector("input"),
  document.querySelector("button"),
  document.querySelector("output"),
  document.querySelector("ol"),
];
if (!form || !input || !button || !output || !list) throw new Error("the page lacks an element");

// All comes from this site, and nothing from the hub or a CDN.
env.allowLocalModels = true;
env.allowRemoteModels = false;
Object.assign(env.backends.onnx.wasm ?? {}, { wasmPaths: { mjs, wasm } });

const [embed, vectors] = await Promise.all([
  pipeline("feature-extraction", "./minilm"),
  openVectors("./vectors.safetensors"),
]);

const search = async (): Promise<void> => {
  const embedding = await embed(input.value, { pooling: "mean" });
  const matches = vectors.search(embedding.data as Float32Array, { count: 5 });
  const items = matches.map(({ id, score }) =>
    Object.assign(document.createElement("li"), { textContent: `${id} (${score.toFixed(2)})` }),
  );
  list.replaceChildren(...items);
  output.value = `The best of ${vectors.length} sections for “${input.value}”`;
};

form.onsubmit = (event) => {
  event.preventDefault();
  void search();
};
button.disabled = false;
output.value = `${vectors.length} sections are ready`;
