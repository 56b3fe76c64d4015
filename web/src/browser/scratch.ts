// Results that the engine keeps, in a folder of its own in the origin's private file system, or else in memory.

import type { Store, Write } from "../caller/platform.js";
import { messageOf, writeFailed } from "../errors.js";
import { writeToHandle } from "./handles.js";

/** The folder that holds those of all engines. */
const PARENT = "fewbits";

export class Scratch implements Store {
  /** That of the folder, once its lock has been asked for. */
  #name: Promise<string> | undefined;
  #unlock: (() => void) | undefined;
  /** The name under which each is stored. */
  readonly #kept = new WeakMap<File, string>();
  /** Those in memory, which is freed once the caller has dropped them too. */
  readonly #held = new Set<File>();

  writeTo<T>(output: unknown, paths: string[], _areFolders: boolean, write: Write<T>): Promise<T> {
    return writeToHandle(output, paths, write);
  }

  async keep<T>(
    count: number,
    write: Write<T>,
    namesOf: (result: T) => string[],
  ): Promise<{ result: T; files: File[] }> {
    let folder;
    try {
      folder = await this.#open();
    } catch (error) {
      return this.#hold(count, write, namesOf, messageOf(error));
    }
    const places = Array.from({ length: count }, () => ({
      folders: [PARENT, folder.name],
      name: crypto.randomUUID(),
    }));
    try {
      const { result } = await write(places);
      const names = namesOf(result);
      const files: File[] = [];
      for (const [index, { name }] of places.entries()) {
        const handle = await folder.getFileHandle(name);
        // This refers to the stored file, and reads none of it.
        const file = new File([await handle.getFile()], names[index] ?? name);
        this.#kept.set(file, name);
        files.push(file);
      }
      return { result, files };
    } catch (error) {
      for (const { name } of places) await remove(folder, name);
      throw error;
    }
  }

  async release(file: File): Promise<void> {
    this.#held.delete(file);
    const name = this.#kept.get(file);
    this.#kept.delete(file);
    if (!this.#name || name === undefined) return;
    const folder = await this.#open().catch(() => undefined);
    if (folder) await remove(folder, name);
  }

  async close(): Promise<void> {
    this.#held.clear();
    const name = await this.#name?.catch(() => undefined);
    this.#name = undefined;
    if (name) await remove(await parent(), name);
    this.#unlock?.();
  }

  async #hold<T>(
    count: number,
    write: Write<T>,
    namesOf: (result: T) => string[],
    obstacle: string,
  ): Promise<{ result: T; files: File[] }> {
    const heldBytes = [...this.#held].reduce((sum, { size }) => sum + size, 0);
    const { result, held } = await write(Array.from({ length: count }, () => ({ heldBytes, obstacle })));
    if (held.length < count) throw writeFailed("the worker sent no file");
    const files = namesOf(result).map((name, index) => new File(held.slice(index, index + 1), name));
    for (const file of files) this.#held.add(file);
    return { result, files };
  }

  /** Makes the folder again if the site's data has been cleared. */
  async #open(): Promise<FileSystemDirectoryHandle> {
    const folders = await parent();
    this.#name ??= this.#lock().catch((error: unknown) => {
      this.#name = undefined;
      throw error;
    });
    return folders.getDirectoryHandle(await this.#name, { create: true });
  }

  /** The folder's name is also a lock, which tells other tabs that it is in use. */
  async #lock(): Promise<string> {
    const name = crypto.randomUUID();
    this.#unlock = await new Promise<() => void>((locked, failed) => {
      // The lock is held until this promise resolves, so its `resolve` is the function that unlocks.
      const hold = (): Promise<void> => new Promise(locked);
      navigator.locks.request(`${PARENT}/${name}`, hold).catch(failed);
    });
    return name;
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
  if (!isSecureContext) throw new Error("it is not served over HTTPS");
  if (!(navigator.storage as Partial<StorageManager> | undefined)?.getDirectory) {
    throw new Error("it has no private file system");
  }
  const root = await navigator.storage.getDirectory();
  return root.getDirectoryHandle(PARENT, { create: true });
}

/** A worker that was ended at work keeps its files open for up to two seconds. */
const SECOND_TRY_MS = 3000;

/** What cannot be removed at the second try either goes in a later sweep. */
async function remove(folder: FileSystemDirectoryHandle, name: string): Promise<void> {
  const removal = (): Promise<void> => folder.removeEntry(name, { recursive: true });
  await removal().catch(() => setTimeout(() => void removal().catch(() => undefined), SECOND_TRY_MS));
}
