// What differs between a browser and Node, on the caller's side. `worker/host.ts` has the worker's side.

import type { Hub } from "../io/gateway.js";
import type { Destination, Entry, FromWorker, PoolStart, ToWorker, Written } from "../protocol/messages.js";

export interface Platform {
  cores(): number;
  /** Why memory cannot be shared between threads, if it cannot. */
  obstacle(): string | undefined;
  spawn(listeners: Listeners): Thread;
  /** The file that a string or a URL would name, whether or not there is one. */
  locate(place: string | URL): Entry | undefined;
  /** Whether there certainly is a file or a folder at this path. */
  exists(path: string): boolean;
  hub(): Partial<Hub>;
  /** Shows an error of the caller's own code, without ending anything. */
  showError: (error: unknown) => void;
  openStore(): Promise<Store>;
}

export interface Listeners {
  onMessage(message: FromWorker): void;
  onCrash(cause: string): void;
}

/** The engine's worker, with its pool. */
export interface Thread {
  addPoolThread(start: PoolStart): void;
  post(message: ToWorker, transfer: ArrayBuffer[]): void;
  /** Whether it should keep the process alive. */
  setBusy?(busy: boolean): void;
  terminate(): void;
}

export type Write<T> = (destinations: Destination[]) => Promise<Written<T>>;

/** Where outputs go. If `write` fails, nothing is left of any. */
export interface Store {
  /** `paths` are what the plan makes of `output`. It fails before `write` if one cannot be written. */
  writeTo<T>(output: unknown, paths: string[], areFolders: boolean, write: Write<T>): Promise<T>;
  /** Into `count` new files of the store's own. */
  keep<T>(
    count: number,
    write: Write<T>,
    namesOf: (result: T) => string[],
  ): Promise<{ result: T; files: File[] }>;
  release(file: File): Promise<void>;
  close(): Promise<void>;
}
