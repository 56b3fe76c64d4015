// Source files on disk.

import { type FileHandle, open, readdir, realpath, stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";

import { inFile, readFailed } from "../errors.js";
import type { Readable } from "../io/readable.js";
import type { Listing } from "../worker/input.js";

/** Node refuses to read 2 GiB at once. */
const MAX_READ = 1 << 30;

export class DiskFile implements Readable {
  readonly path: string;
  readonly name: string;
  readonly size: number;
  #handle: Promise<FileHandle> | undefined;

  constructor(path: string, size: number) {
    [this.path, this.name, this.size] = [path, path.replaceAll(sep, "/"), size];
  }

  static async at(path: string): Promise<DiskFile> {
    const stats = await stat(path).catch((error: unknown) => {
      const isAbsent = (error as NodeJS.ErrnoException).code === "ENOENT";
      throw isAbsent ? inFile(path, "not-found", "there is no such file or folder") : readFailed(path, error);
    });
    if (!stats.isFile())
      throw inFile(
        path,
        "read-failed",
        "this is not a file; a model is read out of order, so save it to one first",
      );
    return new DiskFile(path, stats.size);
  }

  async read(offset: number, target: Uint8Array): Promise<void> {
    try {
      const handle = await (this.#handle ??= open(this.path));
      for (let filled = 0; filled < target.length;) {
        const { bytesRead } = await handle.read(
          target,
          filled,
          Math.min(target.length - filled, MAX_READ),
          offset + filled,
        );
        if (bytesRead === 0) throw new Error("it ended early");
        filled += bytesRead;
      }
    } catch (error) {
      throw readFailed(this.name, error);
    }
  }

  close(): void {
    this.#handle?.then((handle) => handle.close()).catch(() => undefined);
    this.#handle = undefined;
  }
}

/** A folder's files, or a file with its neighbours, which may be its shards and configs. */
export async function list(path: string): Promise<Listing> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const [folder, chosen] = isFolder ? [path] : [dirname(path), await DiskFile.at(path)];
  const names = await readdir(folder).catch((error: unknown) => {
    if (isFolder) throw readFailed(path, error);
    return [];
  });
  const others = names
    .sort()
    .map((name) => join(folder, name))
    .filter((other) => other !== path);
  // Of a subfolder, only the config can belong to the model.
  const found = await Promise.allSettled(
    others.map((other) => DiskFile.at(other).catch(() => DiskFile.at(join(other, "config.json")))),
  );
  const files = found.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  return { files: chosen ? [chosen, ...files] : files, chosen: chosen && 0, folder: await realpath(folder) };
}
