// Starts a worker with threads where the page allows them, and else with one.

import { Bridge } from "./bridge.js";
import { FewbitsError, messageOf } from "./errors.js";
import type { Capabilities } from "./protocol.js";

export interface Started extends Capabilities {
  bridge: Bridge;
  threads: number;
  fallback: string | undefined;
}

const NOT_ISOLATED =
  "the page is not cross-origin isolated: serve it with Cross-Origin-Opener-Policy: same-origin and " +
  "Cross-Origin-Embedder-Policy: require-corp";

export async function start(threads: number): Promise<Started> {
  if (threads === 1) return withThreads(1);
  if (!globalThis.crossOriginIsolated) return withThreads(1, NOT_ISOLATED);
  try {
    return await withThreads(threads);
  } catch (error) {
    return withThreads(1, `threads did not start: ${messageOf(error)}`);
  }
}

async function withThreads(threads: number, fallback?: string): Promise<Started> {
  let bridge: Bridge | undefined;
  try {
    bridge = new Bridge();
    return {
      ...(await bridge.call("start", { threads, alarm: bridge.alarm.name })),
      bridge,
      threads,
      fallback,
    };
  } catch (error) {
    const failure = {
      code: "unsupported",
      message: `the engine cannot start here: ${messageOf(error)}`,
    } as const;
    bridge?.end(failure);
    throw new FewbitsError(failure);
  }
}
