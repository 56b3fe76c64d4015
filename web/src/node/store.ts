// Outputs on disk. This thread makes and renames them, so that a crashed worker leaves nothing.

import { openAsBlob } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import type { Store, Write } from "../caller/platform.js";
import { invalid, writeFailed } from "../errors.js";
import { DRAFT_PREFIX, checkTarget, putAll } from "./target.js";
import { makeTemporary, removeTemporary } from "./temporary.js";

export class DiskStore implements Store {
  /** Each file has a folder of its own, because a cleaner may remove one that has lain for long. */
  readonly #folders = new Map<File, string>();

  async writeTo<T>(output: unknown, paths: string[], areFolders: boolean, write: Write<T>): Promise<T> {
    if (typeof output !== "string" || output === "") throw invalid("the output must be a path");
    const targets = writing(() => paths.map((path) => checkTarget(resolve(path), areFolders)));
    const folders: string[] = [];
    try {
      const drafts = targets.map((target) => {
        const folder = writing(() => makeTemporary(join(target.workplace, DRAFT_PREFIX)));
        folders.push(folder);
        return { target, draft: join(folder, "partial") };
      });
      const { result } = await write(drafts.map(({ target, draft }) => ({ draft, target: target.path })));
      writing(() => {
        putAll(drafts);
      });
      return result;
    } finally {
      await Promise.all(folders.map(removeTemporary));
    }
  }

  async keep<T>(
    count: number,
    write: Write<T>,
    namesOf: (result: T) => string[],
  ): Promise<{ result: T; files: File[] }> {
    const folders: string[] = [];
    const pathIn = (folder: string): string => join(folder, "result");
    try {
      while (folders.length < count) folders.push(writing(() => makeTemporary(join(tmpdir(), "fewbits-"))));
      const { result } = await write(folders.map(pathIn).map((path) => ({ draft: path, target: path })));
      const names = namesOf(result);
      const files: File[] = [];
      for (const [index, folder] of folders.entries()) {
        const file = new File([await writing(() => openAsBlob(pathIn(folder)))], names[index] ?? "");
        this.#folders.set(file, folder);
        files.push(file);
      }
      return { result, files };
    } catch (error) {
      await Promise.all(folders.map(removeTemporary));
      throw error;
    }
  }

  async release(file: File): Promise<void> {
    const folder = this.#folders.get(file);
    this.#folders.delete(file);
    if (folder) await removeTemporary(folder);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#folders.keys()].map((file) => this.release(file)));
  }
}

/** Whatever `action` throws becomes a failure to write. */
function writing<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw writeFailed(error);
  }
}
