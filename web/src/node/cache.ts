// Finds a model in the cache of Hugging Face's own tools, which is only ever read.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

import { inFile } from "../errors.js";
import type { ModelLink } from "../types/results.js";

const COMMIT = /^[\da-f]{40}$/;

/** The path of the folder or the file that `link` names. */
export async function findCached(cache: string, { id, revision, path }: ModelLink): Promise<string> {
  const folder = join(cache, `models--${id.replace("/", "--")}`);
  const commit = await commitOf(folder, revision ?? "main");
  const found = join(folder, "snapshots", commit, path ?? "");
  // With `--` in it, an id could name another model's folder.
  if (COMMIT.test(commit) && !id.includes("--") && existsSync(found)) return found;
  const cause = `it is neither a path nor in the cache at ${cache}, and the hub is not asked`;
  throw inFile(
    id,
    "unreachable",
    `${cause}; unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or download it first`,
  );
}

async function commitOf(folder: string, revision: string): Promise<string> {
  if (COMMIT.test(revision)) return revision;
  const text = await readFile(join(folder, "refs", revision), "utf8").catch(() => "");
  return text.trim();
}
