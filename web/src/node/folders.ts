// Lists the files on disk among which a model is to be found.

import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

import { readFailed } from "../errors.js";
import type { Listing } from "../io/listing.js";
import type { LooksInto } from "../worker/host.js";

const CONFIGS = ["config.json", "adapter_config.json"];
import { DiskFile } from "./files.js";

/** A folder's files, or a file with its neighbours, which may be its shards and configs. */
export async function list(path: string, looksInto: LooksInto): Promise<Listing> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isDirectory() ? listFolder(path, looksInto) : listAround(path, looksInto);
}

async function listFolder(folder: string, looksInto: LooksInto): Promise<Listing> {
  const paths = await pathsIn(folder).catch((error: unknown) => {
    throw readFailed(folder, error);
  });
  return { files: await filesAt(paths, looksInto), folder: await realpath(folder) };
}

async function listAround(path: string, looksInto: LooksInto): Promise<Listing> {
  const file = await DiskFile.at(path);
  const folder = dirname(path);
  // It can be read without its neighbours.
  const paths = await pathsIn(folder).catch(() => []);
  const others = paths.filter((other) => other !== path);
  return { files: [file, ...(await filesAt(others, looksInto))], chosen: 0, folder: await realpath(folder) };
}

async function pathsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder);
  return names.sort().map((name) => join(folder, name));
}

/** Of a subfolder that is not the model's own, the config is enough to tell that it holds another model. */
async function filesAt(paths: string[], looksInto: LooksInto): Promise<DiskFile[]> {
  const within = async (folder: string): Promise<DiskFile[]> =>
    readable(
      looksInto(basename(folder))
        ? await pathsIn(folder).catch(() => [])
        : CONFIGS.map((name) => join(folder, name)),
    );
  const found = await Promise.all(paths.map((path) => DiskFile.at(path).catch(() => within(path))));
  return found.flat();
}

/** Leaves out what cannot be read. */
async function readable(paths: string[]): Promise<DiskFile[]> {
  const outcomes = await Promise.allSettled(paths.map((path) => DiskFile.at(path)));
  return outcomes.filter((outcome) => outcome.status === "fulfilled").map(({ value }) => value);
}
