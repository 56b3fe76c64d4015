// Tells the caller how far one call is.

import type { Progress } from "../types/progress.js";

export class Reporter {
  readonly #onProgress: ((progress: Progress) => unknown) | undefined;
  readonly #onError: (error: unknown) => void;
  #last: Progress | undefined;
  #hasThrown = false;

  constructor(onProgress: ((progress: Progress) => unknown) | undefined, onError: (error: unknown) => void) {
    this.#onProgress = onProgress;
    this.#onError = onError;
  }

  /** A callback that throws or rejects is no reason to lose the job. Its first error is shown. */
  report(progress: Progress): void {
    this.#last = progress;
    const tell = async (): Promise<void> => {
      if (this.#onProgress) await this.#onProgress.call(undefined, progress);
    };
    tell().catch((error: unknown) => {
      if (!this.#hasThrown) this.#onError(error);
      this.#hasThrown = true;
    });
  }

  /** A call that fails or is cancelled waits no longer. */
  finish(): void {
    if (!this.#last?.waiting) return;
    const { done, total, tensor } = this.#last;
    this.report({ done, total, tensor });
  }
}
