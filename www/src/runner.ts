// Runs a GGUF file with llama.cpp. This module is large, and is loaded only when it is needed.

import { createLlama } from "./llama.js";

export { whyCannotRun } from "./llama.js";

const MAX_TOKENS = 200;

export class Runner {
  readonly #llama = createLlama();
  readonly loaded: Promise<void>;

  constructor(file: File, threads: number) {
    this.loaded = this.#llama.loadModel([file], { n_ctx: 1024, n_threads: threads, n_gpu_layers: 0 });
  }

  /** Chats where the model has a template for that, and else continues the text. */
  async *answer(prompt: string, abortSignal: AbortSignal): AsyncGenerator<string> {
    const options = { stream: true, temperature: 0, max_tokens: MAX_TOKENS, abortSignal } as const;
    if (this.#llama.getChatTemplate()) {
      const messages = [{ role: "user", content: prompt } as const];
      for await (const { choices } of await this.#llama.createChatCompletion({ messages, ...options }))
        yield choices[0]?.delta.content ?? "";
    } else {
      yield prompt;
      for await (const { choices } of await this.#llama.createCompletion({ prompt, ...options }))
        yield choices[0]?.text ?? "";
    }
  }

  close(): void {
    this.#llama.exit().catch(() => undefined);
  }
}
