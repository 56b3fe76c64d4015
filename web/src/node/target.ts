// The path of an output: what may be replaced there, and how a draft takes its place.
//
// All of it blocks, so that no signal's listener runs between two steps.

import { copyFileSync, lstatSync, readdirSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

import { invalid } from "../errors.js";

export const DRAFT_PREFIX = ".fewbits-";

const SHARD_OR_INDEX = /^[^.].*(-\d+-of-\d+\.safetensors|\.safetensors\.index\.json)$/i;

export interface Target {
  path: string;
  /** The folder for the draft, which is on the target's file system. */
  workplace: string;
  /** Whether it is a folder that exists, and so is filled. */
  isFilled: boolean;
}

type Move = [from: string, to: string];

/** A file replaces a file. A folder goes where nothing is, or fills an empty one. */
export function checkTarget(path: string, isFolder: boolean): Target {
  if (!isFolder) checkHidesNoShards(path);
  const beside = { path, workplace: dirname(path), isFilled: false };
  if (!lstatSync(path, { throwIfNoEntry: false })) return beside;
  const existing = statSync(path, { throwIfNoEntry: false });
  if (isFolder) {
    if (!existing?.isDirectory()) throw occupied(path, "an empty folder");
    checkEmpty(path);
    // It may be a mount point, a link or a shell's working folder, none of which can be replaced.
    return { path, workplace: path, isFilled: true };
  }
  // A link to nothing counts as a file.
  if (existing && !existing.isFile()) throw occupied(path, "a file");
  return beside;
}

/** transformers takes a `model.safetensors` for the model of its folder, whatever else lies there, and so do we. */
function checkHidesNoShards(path: string): void {
  if (basename(path).toLowerCase() !== "model.safetensors") return;
  const shard = readdirSync(dirname(path)).find((name) => SHARD_OR_INDEX.test(name));
  if (shard === undefined) return;
  throw invalid(`the output ${path} would hide the shards beside it (${shard}); choose another name`);
}

function replace(path: string, draft: string): void {
  try {
    renameSync(draft, path);
  } catch (error) {
    // A file that is mounted by itself can only be written.
    if ((error as NodeJS.ErrnoException).code !== "EBUSY") throw error;
    copyFileSync(draft, path);
  }
}

/** Puts each draft in the place of its target: all of them, or none. */
export function putAll(drafts: { target: Target; draft: string }[]): void {
  const [only, ...others] = drafts;
  if (only && others.length === 0 && !only.target.isFilled) {
    replace(only.target.path, only.draft);
    return;
  }
  const made: Move[] = [];
  try {
    // A model's first part comes last, so that no reader finds it without the others.
    for (const move of [...drafts].reverse().flatMap(({ target, draft }) => movesOf(target, draft))) {
      renameSync(...move);
      made.unshift(move);
    }
  } catch (error) {
    for (const [from, to] of made) renameSync(to, from);
    throw error;
  }
}

function movesOf({ path, isFilled }: Target, draft: string): Move[] {
  if (!isFilled) {
    // Something may have been put there while the job ran.
    checkTarget(path, statSync(draft).isDirectory());
    const isTaken = lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === false;
    return isTaken
      ? [
          [path, `${draft}.replaced`],
          [draft, path],
        ]
      : [[draft, path]];
  }
  checkEmpty(path);
  // Without its config nothing takes the folder for a model, so that goes last.
  const names = readdirSync(draft).sort((a, b) => Number(a === "config.json") - Number(b === "config.json"));
  return names.map((name) => [join(draft, name), join(path, name)]);
}

/** A new disk has a `lost+found`, and a job that was killed leaves its draft. */
function checkEmpty(folder: string): void {
  const counts = (name: string): boolean => name !== "lost+found" && !name.startsWith(DRAFT_PREFIX);
  if (readdirSync(folder).some(counts)) throw occupied(folder, "an empty folder");
}

function occupied(path: string, wanted: string): Error {
  return invalid(`the output ${path} exists and is not ${wanted}; choose another name`);
}
