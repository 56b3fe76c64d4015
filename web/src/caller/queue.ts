// Gives calls to the worker one at a time, and replaces a worker that has crashed.

import type { Watchers } from "./bridge.js";
import { FewbitsError } from "../errors.js";
import type { Platform } from "./platform.js";
import type { Answer, Calls, Request } from "../protocol/messages.js";
import { type Started, start } from "./start.js";

const CLOSED = { code: "closed", message: "the engine is closed" } as const;

export type Call = <Name extends keyof Calls>(name: Name, request: Request<Name>) => Promise<Answer<Name>>;

export class Queue {
  readonly #platform: Platform;
  readonly #closing = new AbortController();
  started: Started;
  /** Settles when every call so far has. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(platform: Platform, started: Started) {
    this.#platform = platform;
    this.started = started;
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
    const signal = AbortSignal.any(own ? [own, this.#closing.signal] : [this.#closing.signal]);
    const call: Call = async (name, request) => {
      // A crash fails the call that it happened in, and not those after it.
      if (this.started.bridge.ended) {
        const again = await start(this.#platform, this.started.threads);
        this.started = { ...again, fallback: again.fallback ?? this.started.fallback };
      }
      return this.started.bridge.call(name, request, { signal, onProgress });
    };
    const earlier = this.#idle;
    const result = unlessAborted(earlier, signal).then(() => work(call));
    // A cancelled call settles before the earlier ones, so the next must wait for both.
    this.#idle = Promise.allSettled([earlier, result]).then(() => undefined);
    return result;
  }

  async close(): Promise<void> {
    this.#closing.abort(new FewbitsError(CLOSED));
    await this.#idle;
    this.started.bridge.end(CLOSED);
  }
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
