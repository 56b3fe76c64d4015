// The page's end of one engine worker.

import { type Failure, FewbitsError } from "./errors.js";
import { type Answer, type Calls, type FromWorker, type Request, transferred } from "./protocol.js";
import type { Progress } from "./types.js";

export interface Watchers {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export class Bridge {
  // Bundlers only recognize a worker that is made in exactly this form.
  readonly #worker = new Worker(new URL("./worker/main.js", import.meta.url), { type: "module" });
  /** A pool thread that crashes leaves the worker blocked, so it reports here instead. */
  readonly alarm = new BroadcastChannel(`fewbits-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`);
  #receive: ((message: FromWorker) => void) | undefined;
  #ended: Failure | undefined;

  constructor() {
    this.#worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      if ("failure" in data && data.failure.code === "crashed") this.end(data.failure);
      else this.#receive?.(data);
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      // A script that cannot be loaded gives an event without a message.
      this.#crash(
        event.message || "its script did not load; on an isolated page it needs the isolation headers too",
      );
    };
    this.alarm.onmessage = ({ data }: MessageEvent<string>) => {
      this.#crash(data);
    };
  }

  get ended(): boolean {
    return this.#ended !== undefined;
  }

  /** One call at a time. A cancelled call settles once the worker has cleaned up. */
  async call<Name extends keyof Calls>(
    call: Name,
    request: Request<Name>,
    watchers: Watchers = {},
  ): Promise<Answer<Name>> {
    const { signal, onProgress } = watchers;
    signal?.throwIfAborted();
    if (this.#ended) throw new FewbitsError(this.#ended);
    const cancel = (): void => {
      this.#worker.postMessage("cancel");
    };
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#receive = (message) => {
          if ("answer" in message) resolve(message.answer as Answer<Name>);
          else if ("failure" in message) reject(new FewbitsError(message.failure));
          else if (!signal?.aborted) onProgress?.(message.progress);
        };
        this.#worker.postMessage({ call, request }, transferred(request));
      });
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    } finally {
      this.#receive = undefined;
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Ends the worker with its pool, and fails the call under way. */
  end(failure: Failure): void {
    this.#ended ??= failure;
    this.#worker.terminate();
    this.alarm.close();
    this.#receive?.({ failure });
  }

  #crash(cause: string): void {
    this.end({ code: "crashed", message: `the engine's worker failed: ${cause}` });
  }
}
