// Runs a GGUF file with llama.cpp. This module is large, and is loaded only when it is needed.

import { createLlama } from "./llama.js";

export { whyCannotRun } from "./llama.js";

export const MAX_TOKENS = 200;
/** For a prompt and its answer together. */
export const CONTEXT_TOKENS = 1024;

export class Runner {
  readonly #llama = createLlama();
  readonly loaded: Promise<void>;

  constructor(file: File, threads: number) {
    this.loaded = this.#llama.loadModel([file], {
      n_ctx: CONTEXT_TOKENS,
      n_threads: threads,
      n_gpu_layers: 0,
      // Thoughts would use up the answer's tokens. Those that come all the same are shown as text.
      default_template_kwargs: { enable_thinking: false },
      reasoning_format: "none",
    });
  }

  /** Chats where the model has a template for that, and else continues the text. */
  async *answer(prompt: string, abortSignal: AbortSignal): AsyncGenerator<{ text: string; isCut?: boolean }> {
    const options = { stream: true, temperature: 0, max_tokens: MAX_TOKENS, abortSignal } as const;
    if (this.#llama.getChatTemplate()) {
      const messages = [{ role: "user", content: prompt } as const];
      for await (const { choices } of await this.#llama.createChatCompletion({ messages, ...options }))
        yield { text: choices[0]?.delta.content ?? "", isCut: choices[0]?.finish_reason === "length" };
    } else {
      yield { text: prompt };
      for await (const { choices } of await this.#llama.createCompletion({ prompt, ...options }))
        yield { text: choices[0]?.text ?? "", isCut: choices[0]?.finish_reason === "length" };
    }
  }

  close(): void {
    this.#llama.exit().catch(() => undefined);
  }
}
