// When to try a request again, and for how long. The command has the same policy.

import { inFile } from "../errors.js";
import type { Wait } from "../types/progress.js";

/** The pause doubles from the one to the other. */
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
/** How long to go on without progress. It outlasts the hub's rate limit, whose windows have five minutes. */
const PATIENCE_MS = 360_000;
/** The same for a host that has never answered, which more likely does not exist. */
const PATIENCE_WITH_STRANGERS_MS = 1500;
const LONGEST_DEMAND_MS = 600_000;

export interface Waiter {
  signal?: AbortSignal | undefined;
  /** Hears of each pause, and gets nothing when the waiting is over. */
  onWait?: ((wait?: Wait) => void) | undefined;
}

/** A failure that may pass. */
export class Setback extends Error {
  constructor(
    readonly file: string,
    cause: string,
    readonly advice: string,
    /** Whether the host has never answered. */
    readonly isStranger = false,
    /** How long the server wants to be left alone. */
    readonly demandMs = 0,
  ) {
    super(cause);
  }
}

/** Tries again after each `Setback`. So that progress renews the patience, `attempt` returns as soon as it has made any. */
export async function patiently<T>({ signal, onWait }: Waiter, attempt: () => Promise<T>): Promise<T> {
  let last: Setback | undefined;
  let deadline = 0;
  try {
    for (let backoff = FIRST_PAUSE_MS; ; backoff = Math.min(2 * backoff, LONGEST_PAUSE_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Setback)) throw error;
        if (error.isStranger !== last?.isStranger) {
          deadline = performance.now() + (error.isStranger ? PATIENCE_WITH_STRANGERS_MS : PATIENCE_MS);
        }
        checkWorthWaiting(error, deadline);
        last = error;
      }
      const pause = Math.max(backoff, last.demandMs);
      onWait?.({ reason: `${last.file}: ${last.message}`, seconds: pause / 1000 });
      await sleep(pause, signal);
    }
  } finally {
    if (last) onWait?.();
  }
}

function checkWorthWaiting({ file, message, advice, demandMs }: Setback, deadline: number): void {
  if (demandMs > LONGEST_DEMAND_MS) {
    const demand = `it asks for a wait of ${Math.ceil(demandMs / 60_000)} minutes, so try again then`;
    throw inFile(file, "unreachable", `${message}; ${demand}`);
  }
  if (performance.now() > deadline) throw inFile(file, "unreachable", `${message}; ${advice}`);
}

async function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
  signal?.throwIfAborted();
}

/** In milliseconds. It is 0 where CORS hides the headers, and the pauses then do the waiting. */
export function demandOf(headers: Headers): number {
  const after = headers.get("Retry-After") ?? "";
  // The server's clock is the one that its date is meant for.
  const now = Date.parse(headers.get("Date") ?? "") || Date.now();
  const asked = 1000 * Number(after) || Date.parse(after.endsWith("GMT") ? after : "") - now || 0;
  // The hub sends this with every answer. It is a demand only when no requests remain.
  const reset = /\br=0; *t=(\d+)/.exec(headers.get("RateLimit") ?? "")?.[1] ?? 0;
  return Math.max(asked, 1000 * Number(reset));
}
