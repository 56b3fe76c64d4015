// Runs a GGUF file with llama.cpp. This module is large, and is loaded only when it is needed.

import { Wllama } from "@wllama/wllama";
import moduleUrl from "@wllama/wllama/esm/wasm/wllama.wasm?url";

const MAX_TOKENS = 200;

/** A sentence to show in place of the prompt, in a browser that cannot run llama.cpp. */
export function whyCannotRun(): string | undefined {
  if (hasMemory64()) return undefined;
  return "This browser lacks WebAssembly's 64-bit memory, which llama.cpp needs to run in a page. Download the file, and run it with llama.cpp.";
}

function hasMemory64(): boolean {
  // The header of a module, and a memory whose flag 4 asks for 64-bit addresses.
  return WebAssembly.validate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 5, 3, 1, 4, 0));
}

export class Runner {
  readonly #llama = new Wllama({ default: moduleUrl }, { suppressNativeLog: true });
  readonly loaded: Promise<void>;

  constructor(file: File, threads: number) {
    // By default, a browser that lacks what the module needs would get another from a CDN.
    this.#llama.setCompat(null);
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
