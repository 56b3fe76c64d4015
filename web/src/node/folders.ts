// Lists the files on disk among which a model is to be found.

import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, normalize } from "node:path";

import { readFailed } from "../errors.js";
import type { Listing } from "../io/listing.js";
import type { LooksInto } from "../worker/host.js";
import { DiskFile } from "./files.js";

const CONFIGS = ["config.json", "adapter_config.json"];

const isGraph = (path: string): boolean => /\.onnx$/i.test(path);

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
  // An export has its config and its tokenizer one folder up.
  const folder = isGraph(path) && basename(dirname(path)) === "onnx" ? dirname(dirname(path)) : dirname(path);
  // It can be read without its neighbours.
  const files = await filesAt(await pathsIn(folder).catch(() => []), looksInto);
  const chosen = files.findIndex((other) => other.path === normalize(path));
  const listing = chosen < 0 ? { files: [file, ...files], chosen: 0 } : { files, chosen };
  return { ...listing, folder: await realpath(folder) };
}

async function pathsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder);
  return names.sort().map((name) => join(folder, name));
}

/** Of a subfolder that is not the model's own, the config is enough to tell that it holds another model. */
async function filesAt(paths: string[], looksInto: LooksInto): Promise<DiskFile[]> {
  // A graph's external data may lie in any.
  const hasGraph = paths.some(isGraph);
  const within = async (folder: string): Promise<DiskFile[]> =>
    readable(
      hasGraph || looksInto(basename(folder))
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
