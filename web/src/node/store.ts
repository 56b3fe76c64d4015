// Outputs on disk. This thread makes and renames them, so that a crashed worker leaves nothing.

import { randomUUID } from "node:crypto";
import { openAsBlob, rmSync } from "node:fs";
import { mkdtemp, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";

import type { Kept, Store, Write } from "../caller/platform.js";
import { invalid, writeFailed } from "../errors.js";

/** The temporary folders of all engines. */
const temporary = new Set<string>();

process.on("exit", () => {
  for (const folder of temporary) rmSync(folder, { recursive: true, force: true });
});

async function makeTemporary(prefix: string): Promise<string> {
  const folder = await mkdtemp(prefix).catch(fail);
  temporary.add(folder);
  return folder;
}

async function removeTemporary(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  temporary.delete(folder);
}

function fail(error: unknown): never {
  throw writeFailed(error);
}

export class DiskStore implements Store {
  #folder: string | undefined;
  readonly #kept = new WeakMap<File, string>();

  async writeTo<T>(output: unknown, write: Write<T>): Promise<T> {
    if (typeof output !== "string" || output === "") throw invalid("the output must be a path");
    const target = resolve(output);
    const folder = await makeTemporary(join(dirname(target), ".fewbits-"));
    try {
      const draft = join(folder, "partial");
      const result = await write({ draft, target });
      await rename(draft, target).catch(fail);
      return result;
    } finally {
      await removeTemporary(folder);
    }
  }

  async keep<T>(extension: string, write: Write<T>): Promise<Kept<T>> {
    this.#folder ??= await makeTemporary(join(tmpdir(), "fewbits-"));
    const name = randomUUID() + extension;
    const path = join(this.#folder, name);
    const result = await this.writeTo(path, write);
    const file = new File([await openAsBlob(path)], name);
    this.#kept.set(file, path);
    return { result, file };
  }

  async release(file: File): Promise<void> {
    const path = this.#kept.get(file);
    if (path) await rm(path, { force: true });
  }

  async close(): Promise<void> {
    if (this.#folder) await removeTemporary(this.#folder);
  }
}
