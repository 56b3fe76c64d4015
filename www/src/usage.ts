// An output's name, and the lines that load it.

import type { FormatName } from "fewbits";

/** Only letters, digits and `._-`, and no leading dash, so that it needs no quoting in a shell or a program. */
export function stemOf(model: string, scheme: string): string {
  const safe = model
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")
    .replace(/^[-.]+|-+$/g, "")
    .slice(0, 100);
  return `${safe || "model"}-${scheme}`;
}

export function loadingLines(format: FormatName, stem: string, architecture: string | null): string {
  switch (format) {
    case "gguf":
      return `llama-cli -m ${stem}.gguf`;
    case "transformers": {
      const loader = architecture === "bert" ? "AutoModel" : "AutoModelForCausalLM";
      return [
        `# First: unzip ${stem}.zip -d ${stem}; pip install bitsandbytes accelerate`,
        `from transformers import ${loader}`,
        `model = ${loader}.from_pretrained("./${stem}")`,
      ].join("\n");
    }
    case "fewbits":
      return [
        `import { open } from "fewbits/decode";`,
        `const weights = await open("./${stem}.safetensors");`,
        `const values = await weights.get(weights.tensors[0].name);`,
      ].join("\n");
  }
}
