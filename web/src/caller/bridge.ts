// The caller's end of one engine worker.

import { type Failure, FewbitsError } from "../errors.js";
import type { Platform, Thread } from "./platform.js";
import { Reporter } from "./progress.js";
import {
  type Answer,
  type Calls,
  type FromWorker,
  type Reply,
  type Request,
  transferred,
} from "../protocol/messages.js";
import type { ProgressOptions } from "../types/options.js";

export interface Watchers extends ProgressOptions {
  signal?: AbortSignal | undefined;
}

export class Bridge {
  readonly #platform: Platform;
  readonly #worker: Thread;
  /** Set while a call is under way. */
  #receive: ((message: Reply) => void) | undefined;
  #ended: Failure | undefined;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#worker = platform.spawn({
      onMessage: (message) => {
        this.#onMessage(message);
      },
      onCrash: (cause) => {
        this.end({ code: "crashed", message: `the engine's worker failed: ${cause}` });
      },
    });
  }

  get ended(): boolean {
    return this.#ended !== undefined;
  }

  /** One call at a time. A cancelled call settles once the worker has cleaned up, or is ended after `patienceMs`. */
  async call<Name extends keyof Calls>(
    call: Name,
    request: Request<Name>,
    watchers: Watchers = {},
    patienceMs?: number,
  ): Promise<Answer<Name>> {
    const { signal, onProgress } = watchers;
    signal?.throwIfAborted();
    if (this.#ended) throw new FewbitsError(this.#ended);
    const reporter = new Reporter(onProgress, this.#platform.showError);
    let timer: ReturnType<typeof setTimeout> | undefined;
    const giveUp = (): void => {
      this.end({ code: "closed", message: "the call was cancelled" });
    };
    const cancel = (): void => {
      this.#worker.post("cancel", []);
      if (patienceMs !== undefined) timer = setTimeout(giveUp, patienceMs);
    };
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#receive = (message) => {
          if ("answer" in message) resolve(message.answer as Answer<Name>);
          else if ("failure" in message) reject(new FewbitsError(message.failure));
          else if (!signal?.aborted) reporter.report(message.progress);
        };
        this.#worker.setBusy?.(true);
        this.#worker.post({ call, request }, transferred(request));
      });
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    } finally {
      clearTimeout(timer);
      this.#receive = undefined;
      this.#worker.setBusy?.(false);
      signal?.removeEventListener("abort", cancel);
      reporter.finish();
    }
  }

  /** Ends the worker with its pool, and fails the call under way. */
  end(failure: Failure): void {
    this.#ended ??= failure;
    this.#worker.terminate();
    this.#receive?.({ failure });
  }

  #onMessage(message: FromWorker): void {
    if ("poolThread" in message) {
      if (!this.ended) this.#worker.addPoolThread(message.poolThread);
    } else if ("fatal" in message) {
      this.end(message.fatal);
    } else {
      this.#receive?.(message);
    }
  }
}
