// Source files on disk.

import { type FileHandle, open, readdir, realpath, stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";

import { inFile, readFailed } from "../errors.js";
import type { Listing } from "../io/listing.js";
import type { Readable } from "../io/readable.js";

/** Node refuses to read 2 GiB at once. */
const MAX_READ = 1 << 30;

export class DiskFile implements Readable {
  readonly path: string;
  readonly name: string;
  readonly size: number;
  #handle: Promise<FileHandle> | undefined;

  constructor(path: string, size: number) {
    this.path = path;
    this.name = path.replaceAll(sep, "/");
    this.size = size;
  }

  static async at(path: string): Promise<DiskFile> {
    const stats = await stat(path).catch((error: unknown) => {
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
    return new DiskFile(path, stats.size);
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
    }
  }

  close(): void {
    this.#handle?.then((handle) => handle.close()).catch(() => undefined);
    this.#handle = undefined;
  }
}

/** A folder's files, or a file with its neighbours, which may be its shards and configs. */
export async function list(path: string): Promise<Listing> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isDirectory() ? listFolder(path) : listAround(path);
}

async function listFolder(folder: string): Promise<Listing> {
  const paths = await pathsIn(folder).catch((error: unknown) => {
    throw readFailed(folder, error);
  });
  return { files: await filesAt(paths), folder: await realpath(folder) };
}

async function listAround(path: string): Promise<Listing> {
  const file = await DiskFile.at(path);
  const folder = dirname(path);
  // It can be read without its neighbours.
  const paths = await pathsIn(folder).catch(() => []);
  const neighbours = await filesAt(paths.filter((other) => other !== path));
  return { files: [file, ...neighbours], chosen: 0, folder: await realpath(folder) };
}

async function pathsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder);
  return names.sort().map((name) => join(folder, name));
}

/** Leaves out what cannot be read. Of a subfolder, only the config can belong to the model. */
async function filesAt(paths: string[]): Promise<DiskFile[]> {
  const fileOrConfig = (path: string): Promise<DiskFile> =>
    DiskFile.at(path).catch(() => DiskFile.at(join(path, "config.json")));
  const outcomes = await Promise.allSettled(paths.map(fileOrConfig));
  return outcomes.filter((outcome) => outcome.status === "fulfilled").map(({ value }) => value);
}
