// Gives calls to the workers one at a time, and replaces a worker that has crashed.

import type { Bridge, Watchers } from "./bridge.js";
import { FewbitsError } from "../errors.js";
import { anyOf } from "../io/signals.js";
import type { Platform } from "./platform.js";
import { type Answer, type Calls, type Request, type WorkerKind, workerFor } from "../protocol/messages.js";
import { type Started, start } from "./start.js";

const CLOSED = { code: "closed", message: "the engine is closed" } as const;

/** One step of a large model can take many seconds. So long after a cancel, its worker is ended. */
const CANCEL_PATIENCE_MS = 600;

export type Call = <Name extends keyof Calls>(name: Name, request: Request<Name>) => Promise<Answer<Name>>;

export class Queue {
  readonly #platform: Platform;
  readonly #closing = new AbortController();
  /** The worker that was started last. */
  started: Started;
  /** A job's need of memory cannot be told beforehand, so it never shares a worker with layers and compressors. */
  readonly #bridges: Partial<Record<WorkerKind, Bridge>> = {};
  /** The first worker, until a call of either kind takes it. */
  #spare: Bridge | undefined;
  /** Once a source has needed a full module, all jobs get one. */
  #needsFull = false;
  /** Settles when every call so far has. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(platform: Platform, started: Started) {
    this.#platform = platform;
    this.started = started;
    this.#spare = started.bridge;
  }

  call<Name extends keyof Calls>(
    name: Name,
    request: Request<Name>,
    watchers: Watchers = {},
  ): Promise<Answer<Name>> {
    return this.inTurn(watchers, (call) => call(name, request));
  }

  /** Runs `work` after every earlier call. Cancelled before then, it rejects at once. */
  async inTurn<T>({ signal: own, onProgress }: Watchers, work: (call: Call) => Promise<T>): Promise<T> {
    // Ends the listening to the other two, which may live long.
    const settled = new AbortController();
    const signal = anyOf([...(own ? [own] : []), this.#closing.signal, settled.signal]);
    const call: Call = async (name, request) => {
      const kind = workerFor(name, request);
      if (kind === "runs") return this.#run(name, request, { signal, onProgress });
      const attempt = async () => (await this.#bridgeFor(kind)).call(name, request, { signal, onProgress });
      try {
        return await attempt();
      } catch (error) {
        if (!needsFullModule(error)) throw error;
        this.#bridges.jobs?.end(CLOSED);
        this.#needsFull = true;
        return attempt();
      }
    };
    const earlier = this.#idle;
    const result = unlessAborted(earlier, signal).then(() => work(call));
    // A cancelled call settles before the earlier ones, so the next must wait for both.
    this.#idle = Promise.allSettled([earlier, result]).then(() => undefined);
    return result.finally(() => {
      settled.abort();
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(new FewbitsError(CLOSED));
    await this.#idle;
    for (const bridge of [this.#spare, ...Object.values(this.#bridges)]) bridge?.end(CLOSED);
  }

  /** Its worker is kept only after a plan: WebAssembly never gives memory back, and to run a model takes much. */
  async #run<Name extends keyof Calls>(
    name: Name,
    request: Request<Name>,
    watchers: Watchers,
  ): Promise<Answer<Name>> {
    let bridge = this.#bridges.runs;
    if (!bridge || bridge.ended) ({ bridge } = await start(this.#platform, this.started.threads, true));
    this.#bridges.runs = bridge;
    try {
      const answer = await bridge.call(name, request, watchers, CANCEL_PATIENCE_MS);
      if (name !== "plan") bridge.end(CLOSED);
      return answer;
    } catch (error) {
      bridge.end(CLOSED);
      throw error;
    }
  }

  async #bridgeFor(kind: "jobs" | "objects"): Promise<Bridge> {
    let bridge = this.#bridges[kind] ?? this.#spare;
    this.#spare = undefined;
    // A crash fails the call that it happened in, and not those after it.
    if (!bridge || bridge.ended) {
      const again = await start(this.#platform, this.started.threads, kind === "jobs" && this.#needsFull);
      this.started = { ...again, fallback: again.fallback ?? this.started.fallback };
      bridge = again.bridge;
    }
    this.#bridges[kind] = bridge;
    return bridge;
  }
}

/** A module says so as it opens a source, before it has written anything. Callers never see this code. */
function needsFullModule(error: unknown): boolean {
  return error instanceof FewbitsError && (error.code as string) === "left-out";
}

async function unlessAborted(waiting: Promise<unknown>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  // Removes the listener afterwards, because the signal may live long.
  const done = new AbortController();
  await new Promise((resolve) => {
    signal.addEventListener("abort", resolve, { signal: done.signal });
    void waiting.then(resolve);
  });
  done.abort();
  signal.throwIfAborted();
}
