// Results that the engine keeps, in a folder of its own in the origin's private file system, or else in memory.

import type { Kept, Store, Write } from "../caller/platform.js";
import { FewbitsError, invalid, messageOf, writeFailed } from "../errors.js";
import type { Written } from "../protocol/messages.js";

/** The folder that holds those of all engines. */
const PARENT = "fewbits";

export class Scratch implements Store {
  /** That of the folder, once its lock has been asked for. */
  #name: Promise<string> | undefined;
  #unlock: (() => void) | undefined;
  readonly #kept = new WeakSet<File>();
  /** Those in memory, which is freed once the caller has dropped them too. */
  readonly #held = new Set<File>();

  /** The browser itself makes a caller's file whole or nothing. */
  async writeTo<T>(output: unknown, _isFolder: boolean, write: Write<T>): Promise<T> {
    // The class is missing where the private file system is, as from a page that is not served over HTTPS.
    if (typeof FileSystemFileHandle === "undefined" || !(output instanceof FileSystemFileHandle)) {
      throw invalid("the output must be a FileSystemFileHandle, because it is not written in order");
    }
    if (!(output as Partial<FileSystemFileHandle>).createWritable) {
      const message =
        "this browser cannot write to a FileSystemFileHandle; leave `output` out, and take `report.file`";
      throw new FewbitsError({ code: "unsupported", message });
    }
    try {
      // A missing permission shows now, before anything is downloaded.
      const trial = await output.createWritable();
      await trial.abort();
    } catch (error) {
      throw writeFailed(error);
    }
    return write(output);
  }

  async keep<T extends Written>(extension: string, write: Write<T>): Promise<Kept<T>> {
    let folder;
    try {
      folder = await this.#open();
    } catch (error) {
      return this.#hold(extension, write, messageOf(error));
    }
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
    this.#held.delete(file);
    if (!this.#name || !this.#kept.delete(file)) return;
    const folder = await this.#open().catch(() => undefined);
    if (folder) await remove(folder, file.name);
  }

  async close(): Promise<void> {
    this.#held.clear();
    const name = await this.#name?.catch(() => undefined);
    this.#name = undefined;
    if (name) await remove(await parent(), name);
    this.#unlock?.();
  }

  async #hold<T extends Written>(extension: string, write: Write<T>, obstacle: string): Promise<Kept<T>> {
    const heldBytes = [...this.#held].reduce((sum, { size }) => sum + size, 0);
    const result = await write({ name: `result${extension}`, heldBytes, obstacle });
    if (!result.file) throw writeFailed("the worker sent no file");
    this.#held.add(result.file);
    return { result, file: result.file };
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

/** What cannot be removed now, such as a file that a crashed worker has open, goes in a later sweep. */
async function remove(folder: FileSystemDirectoryHandle, name: string): Promise<void> {
  await folder.removeEntry(name, { recursive: true }).catch(() => undefined);
}
