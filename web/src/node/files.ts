// A source file on disk.

import type { BigIntStats } from "node:fs";
import { type FileHandle, open, realpath, stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";

import { changed, inFile, readFailed } from "../errors.js";
import type { Readable } from "../io/readable.js";

/** Node refuses to read 2 GiB at once. */
const MAX_READ = 1 << 30;

export class DiskFile implements Readable {
  readonly path: string;
  readonly name: string;
  readonly size: number;
  /** As it was last seen. */
  #stats: BigIntStats;
  #handle: Promise<FileHandle> | undefined;

  constructor(path: string, stats: BigIntStats) {
    this.path = path;
    this.name = path.replaceAll(sep, "/");
    this.size = Number(stats.size);
    this.#stats = stats;
  }

  static async at(path: string): Promise<DiskFile> {
    const stats = await stat(path, { bigint: true }).catch((error: unknown) => {
      const isAbsent = (error as NodeJS.ErrnoException).code === "ENOENT";
      throw isAbsent ? inFile(path, "not-found", "there is no such file or folder") : readFailed(path, error);
    });
    if (!stats.isFile()) {
      throw inFile(
        path,
        "read-failed",
        "this is not a file; a model is read out of order, so save it to one first",
      );
    }
    return new DiskFile(path, stats);
  }

  async read(offset: number, target: Uint8Array): Promise<void> {
    try {
      this.#handle ??= open(this.path);
      const handle = await this.#handle;
      for (let filled = 0; filled < target.length;) {
        const length = Math.min(target.length - filled, MAX_READ);
        const { bytesRead } = await handle.read(target, filled, length, offset + filled);
        if (bytesRead === 0) throw new Error("it ended early");
        filled += bytesRead;
      }
    } catch (error) {
      throw readFailed(this.name, error);
    } finally {
      // Afterwards, so that it covers these bytes. A change also explains a failure best.
      await this.#check();
    }
  }

  /** In Hugging Face's cache, both are links into the same folder. */
  async checkBeside({ name }: Readable): Promise<void> {
    const real = (path: string): Promise<string> =>
      realpath(path).catch((error: unknown) => {
        throw readFailed(path, error);
      });
    const own = await real(this.path);
    const homes = [await real(dirname(name)), dirname(await real(name))];
    if (homes.some((folder) => own.startsWith(join(folder, sep)))) return;
    const cause = "this external data is a link out of the model's folder; put the file itself there";
    throw inFile(this.name, "read-failed", cause);
  }

  watch(): () => Promise<void> {
    return () => this.#check();
  }

  close(): void {
    this.#handle?.then((handle) => handle.close()).catch(() => undefined);
    this.#handle = undefined;
  }

  async #check(): Promise<void> {
    const now = await stat(this.path, { bigint: true }).catch((error: unknown) => {
      throw readFailed(this.name, error);
    });
    if (!isUnchanged(this.#stats, now)) throw changed(this.name);
    this.#stats = now;
  }
}

export function isSameFile(a: BigIntStats, b: BigIntStats): boolean {
  return a.dev === b.dev && a.ino === b.ino;
}

function isUnchanged(before: BigIntStats, now: BigIntStats): boolean {
  if (!isSameFile(before, now) || before.size !== now.size || before.mtimeNs !== now.mtimeNs) return false;
  // A copy can set `mtime` back, but not `ctime`. That also moves for a new link, mode or owner, which do no harm.
  const harmless = ["nlink", "mode", "uid", "gid"] as const;
  return before.ctimeNs === now.ctimeNs || harmless.some((key) => before[key] !== now[key]);
}
