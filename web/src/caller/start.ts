// Starts a worker with threads where the platform allows them, and else with one.

import { Bridge } from "./bridge.js";
import { FewbitsError, messageOf } from "../errors.js";
import type { Platform } from "./platform.js";
import type { Capabilities } from "../protocol/messages.js";

export interface Started extends Capabilities {
  bridge: Bridge;
  threads: number;
  fallback: string | undefined;
}

export async function start(platform: Platform, threads: number, isFull = false): Promise<Started> {
  const obstacle = threads > 1 ? platform.obstacle() : undefined;
  if (threads === 1 || obstacle) return withThreads(platform, 1, isFull, obstacle);
  try {
    return await withThreads(platform, threads, isFull);
  } catch (error) {
    return withThreads(platform, 1, isFull, `threads did not start: ${messageOf(error)}`);
  }
}

async function withThreads(
  platform: Platform,
  threads: number,
  isFull: boolean,
  fallback?: string,
): Promise<Started> {
  let bridge: Bridge | undefined;
  try {
    bridge = new Bridge(platform);
    const capabilities = await bridge.call("start", { threads, isFull });
    return { ...capabilities, bridge, threads, fallback };
  } catch (error) {
    const failure = {
      code: "unsupported",
      message: `the engine cannot start here: ${messageOf(error)}`,
    } as const;
    bridge?.end(failure);
    throw new FewbitsError(failure);
  }
}
