// Temporary folders, which go with the process however it ends, short of being killed.

import { mkdtempSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import process from "node:process";

/** Those that end a process without an `exit` event. */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const REMOVAL = { recursive: true, force: true, maxRetries: 2 };

/** Of all engines. The process is only listened to while there are any. */
const folders = new Set<string>();

/** It blocks, so that no signal comes between making the folder and knowing of it. */
export function makeTemporary(prefix: string): string {
  const folder = mkdtempSync(prefix);
  folders.add(folder);
  listen();
  return folder;
}

/** What cannot be removed now is tried again at the end. */
export async function removeTemporary(folder: string): Promise<void> {
  await rm(folder, REMOVAL).then(
    () => folders.delete(folder),
    () => undefined,
  );
  listen();
}

function listen(): void {
  process.off("exit", removeAll);
  if (folders.size > 0) process.on("exit", removeAll);
  for (const signal of SIGNALS) {
    if (folders.size === 0) process.off(signal, onSignal);
    else if (!process.listeners(signal).includes(onSignal)) process.prependListener(signal, onSignal);
  }
}

/** A listener takes away a signal's default, so this ends the process in its place, unless the program has its own. */
function onSignal(signal: NodeJS.Signals): void {
  // It steps aside for the others, some of which also act only when they are alone.
  process.off(signal, onSignal);
  if (process.listenerCount(signal) > 0) {
    process.nextTick(listen);
    return;
  }
  removeAll();
  process.kill(process.pid, signal);
}

function removeAll(): void {
  for (const folder of folders) {
    try {
      rmSync(folder, REMOVAL);
    } catch {
      // The process must end all the same.
    }
  }
}
