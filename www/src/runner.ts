// Runs a GGUF file with llama.cpp. This module is large, and is loaded only when it is needed.

import type { Wllama } from "@wllama/wllama";

import { createLlama } from "./llama.js";

export { whyCannotRun } from "./llama.js";

export const MAX_TOKENS = 200;
/** For a prompt and its answer together. */
export const CONTEXT_TOKENS = 1024;

interface Piece {
  text: string;
  isCut?: boolean;
}

export abstract class Runner<Question> {
  protected llama = createLlama();
  abstract readonly loaded: Promise<void>;
  /** For a long text llama.cpp advises a larger context, which the page has no setting for. */
  abstract readonly tooLong: string;

  constructor(
    /** One, or the parts. */
    private readonly files: readonly File[],
    private readonly threads: number,
  ) {}

  abstract answer(question: Question, signal: AbortSignal): AsyncGenerator<Piece>;

  close(): void {
    this.llama.exit().catch(() => undefined);
  }

  protected load(options: Parameters<Wllama["loadModel"]>[1] = {}): Promise<void> {
    const always = { n_ctx: CONTEXT_TOKENS, n_threads: this.threads, n_gpu_layers: 0 };
    return this.llama.loadModel([...this.files], { ...always, ...options });
  }
}

export class Writer extends Runner<string> {
  // Thoughts would use up the answer's tokens. Those that come all the same are shown as text.
  readonly loaded = this.load({
    default_template_kwargs: { enable_thinking: false },
    reasoning_format: "none",
  });
  readonly tooLong =
    `The prompt is too long for this page, which takes ${CONTEXT_TOKENS} tokens. ` +
    "Shorten it, or download the file and run it with llama.cpp.";

  /** Chats where the model has a template for that, and else continues the text. */
  async *answer(prompt: string, abortSignal: AbortSignal): AsyncGenerator<Piece> {
    const options = { stream: true, temperature: 0, max_tokens: MAX_TOKENS, abortSignal } as const;
    if (this.llama.getChatTemplate()) {
      const messages = [{ role: "user", content: prompt } as const];
      for await (const { choices } of await this.llama.createChatCompletion({ messages, ...options }))
        yield { text: choices[0]?.delta.content ?? "", isCut: choices[0]?.finish_reason === "length" };
    } else {
      yield { text: prompt };
      for await (const { choices } of await this.llama.createCompletion({ prompt, ...options }))
        yield { text: choices[0]?.text ?? "", isCut: choices[0]?.finish_reason === "length" };
    }
  }
}

/** An encoder takes a text in one batch. */
const EMBEDDING = { embeddings: true, n_parallel: 1, n_batch: CONTEXT_TOKENS, n_ubatch: CONTEXT_TOKENS };

export class Embedder extends Runner<[string, string]> {
  #namesPooling = true;
  readonly loaded = this.#loadWithPooling();
  readonly tooLong = `A sentence is too long for the model, or for this page, which takes ${CONTEXT_TOKENS} tokens. Shorten it.`;

  async *answer(sentences: [string, string]): AsyncGenerator<Piece> {
    const first = await this.#embed(sentences[0]);
    const second = await this.#embed(sentences[1]);
    // Both have a length of 1.
    const cosine = first.reduce((sum, value, index) => sum + value * (second[index] ?? 0), 0);
    yield { text: `Cosine similarity: ${cosine.toFixed(3)}` };
    if (!this.#namesPooling)
      yield { text: "\nThe file names no pooling, so this is for the mean of the tokens." };
  }

  async #embed(input: string): Promise<number[]> {
    const { data } = await this.llama.createEmbedding({ input });
    return data[0]?.embedding as number[];
  }

  /** llama.cpp takes a kind of pooling only when it loads, and only then tells whether the file has one. */
  async #loadWithPooling(): Promise<void> {
    await this.load(EMBEDDING);
    const keys = Object.keys(this.llama.getModelMetadata().meta);
    this.#namesPooling = keys.some((key) => key.endsWith(".pooling_type"));
    if (this.#namesPooling) return;
    await this.llama.exit();
    this.llama = createLlama();
    await this.load({ ...EMBEDDING, pooling_type: "mean" });
  }
}
