// Outputs on disk. This thread makes and renames them, so that a crashed worker leaves nothing.

import { randomUUID } from "node:crypto";
import { openAsBlob } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import type { Kept, Store, Write } from "../caller/platform.js";
import { invalid, writeFailed } from "../errors.js";
import { DRAFT_PREFIX, checkTarget } from "./target.js";
import { makeTemporary, removeTemporary } from "./temporary.js";

export class DiskStore implements Store {
  /** Each file has a folder of its own, because a cleaner may remove one that has lain for long. */
  readonly #folders = new Map<File, string>();

  async writeTo<T>(output: unknown, isFolder: boolean, write: Write<T>): Promise<T> {
    if (typeof output !== "string" || output === "") throw invalid("the output must be a path");
    const path = writing(() => resolve(output));
    const target = writing(() => checkTarget(path, isFolder));
    const folder = writing(() => makeTemporary(join(target.workplace, DRAFT_PREFIX)));
    try {
      const draft = join(folder, "partial");
      const result = await write({ draft, target: path });
      writing(() => {
        target.put(draft);
      });
      return result;
    } finally {
      await removeTemporary(folder);
    }
  }

  async keep<T>(extension: string, write: Write<T>): Promise<Kept<T>> {
    const folder = writing(() => makeTemporary(join(tmpdir(), "fewbits-")));
    try {
      const name = randomUUID() + extension;
      const path = join(folder, name);
      const result = await this.writeTo(path, false, write);
      const file = new File([await writing(() => openAsBlob(path))], name);
      this.#folders.set(file, folder);
      return { result, file };
    } catch (error) {
      await removeTemporary(folder);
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
