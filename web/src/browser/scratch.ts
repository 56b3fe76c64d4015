// Results that the engine keeps, in a folder of its own in the origin's private file system.

import type { Kept, Store, Write } from "../caller/platform.js";
import { invalid, writeFailed } from "../errors.js";

/** The folder that holds those of all engines. */
const PARENT = "fewbits";

export class Scratch implements Store {
  #folder: Promise<FileSystemDirectoryHandle> | undefined;
  #unlock: (() => void) | undefined;
  readonly #kept = new WeakSet<File>();

  /** The browser itself makes a caller's file whole or nothing. */
  writeTo<T>(output: unknown, write: Write<T>): Promise<T> {
    if (output instanceof FileSystemFileHandle) return write(output);
    throw invalid("the output must be a FileSystemFileHandle, because it is not written in order");
  }

  async keep<T>(extension: string, write: Write<T>): Promise<Kept<T>> {
    this.#folder ??= this.#open();
    const folder = await this.#folder.catch((error: unknown) => {
      this.#folder = undefined;
      throw writeFailed(error);
    });
    const name = crypto.randomUUID() + extension;
    try {
      const result = await write({ folders: [PARENT, folder.name], name });
      const handle = await folder.getFileHandle(name);
      const file = await handle.getFile();
      this.#kept.add(file);
      return { result, file };
    } catch (error) {
      await remove(folder, name);
      throw error;
    }
  }

  async release(file: File): Promise<void> {
    if (this.#folder && this.#kept.delete(file)) await remove(await this.#folder, file.name);
  }

  async close(): Promise<void> {
    const folder = await this.#folder?.catch(() => undefined);
    this.#folder = undefined;
    if (folder) await remove(await parent(), folder.name);
    this.#unlock?.();
  }

  /** The folder's name is also a lock, which tells other tabs that it is in use. */
  async #open(): Promise<FileSystemDirectoryHandle> {
    const folders = await parent();
    const name = crypto.randomUUID();
    this.#unlock = await new Promise<() => void>((locked, failed) => {
      // The lock is held until this promise resolves, so its `resolve` is the function that unlocks.
      const hold = (): Promise<void> => new Promise(locked);
      navigator.locks.request(`${PARENT}/${name}`, hold).catch(failed);
    });
    return folders.getDirectoryHandle(name, { create: true });
  }
}

/** Removes what engines left in tabs that have since been closed. */
export async function sweep(): Promise<void> {
  try {
    const folders = await parent();
    for await (const name of folders.keys()) {
      await navigator.locks.request(`${PARENT}/${name}`, { ifAvailable: true }, async (lock) => {
        if (lock) await remove(folders, name);
      });
    }
  } catch {
    // Without storage nothing was left, and only a job that needs storage should fail for it.
  }
}

async function parent(): Promise<FileSystemDirectoryHandle> {
  const root = await navigator.storage.getDirectory();
  return root.getDirectoryHandle(PARENT, { create: true });
}

/** What cannot be removed now, such as a file that a crashed worker has open, goes in a later sweep. */
async function remove(folder: FileSystemDirectoryHandle, name: string): Promise<void> {
  await folder.removeEntry(name, { recursive: true }).catch(() => undefined);
}
