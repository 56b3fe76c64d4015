// An output's name, and the lines that load it.

import type { FormatName, Inspection } from "fewbits";

/** Only letters, digits and `._-`, and no leading dash, so that it needs no quoting in a shell or a program. */
export function stemOf(model: string, scheme: string): string {
  const safe = model
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")
    .replace(/^[-.]+|-+$/g, "")
    .slice(0, 100);
  return `${safe || "model"}-${scheme}`;
}

const LOADERS = {
  text: { program: "llama-cli", loader: "AutoModelForCausalLM" },
  embeddings: { program: "llama-server --embeddings", loader: "AutoModel" },
  scores: { program: "llama-server --reranking", loader: "AutoModelForSequenceClassification" },
};

export function loadingLines(format: FormatName, stem: string, gives: Inspection["gives"]): string {
  const { program, loader } = LOADERS[gives ?? "text"];
  switch (format) {
    case "gguf":
      return `${program} -m ${stem}.gguf`;
    case "transformers":
      return [
        `# First: unzip ${stem}.zip -d ${stem}; pip install bitsandbytes accelerate`,
        `from transformers import ${loader}`,
        `model = ${loader}.from_pretrained("./${stem}")`,
      ].join("\n");
    case "fewbits":
      return [
        `import { open } from "fewbits/decode";`,
        `const weights = await open("./${stem}.safetensors");`,
        `const values = await weights.get(weights.tensors[0].name);`,
      ].join("\n");
  }
}
