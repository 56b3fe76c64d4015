// Writes a file, or the files of a folder, at a draft's path.

import { type FileHandle, mkdir, open, readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";

import { invalid } from "../errors.js";
import type { FileOutput } from "../io/output.js";
import type { Readable } from "../io/readable.js";
import type { DraftPath } from "../protocol/messages.js";
import type { Report } from "../types/results.js";
import { DiskFile } from "./files.js";

export async function createDraft(
  { draft, target }: DraftPath,
  { files }: Report,
  sources: Iterable<Readable>,
): Promise<FileOutput> {
  await checkTarget(target, files !== undefined, sources);
  const paths = files ? files.map(({ name }) => join(draft, name)) : [draft];
  const handles: FileHandle[] = [];
  const close = async (): Promise<void> => {
    await Promise.all(handles.map((handle) => handle.close()));
  };
  for (const path of paths) {
    await mkdir(dirname(path), { recursive: true });
    handles.push(await open(path, "wx"));
  }
  return {
    async write(file, offset, bytes) {
      const handle = handles[file];
      if (!handle) throw new RangeError(`there is no output file ${file}`);
      for (let done = 0; done < bytes.length;) {
        const { bytesWritten } = await handle.write(bytes, done, bytes.length - done, offset + done);
        done += bytesWritten;
      }
    },
    async commit() {
      // Some file systems only report a full disk here.
      await Promise.all(handles.map((handle) => handle.sync()));
      await close();
    },
    abandon: close,
  };
}

/** A file replaces a file, but not the source. A folder only replaces an empty one. */
async function checkTarget(target: string, isFolder: boolean, sources: Iterable<Readable>): Promise<void> {
  const existing = await stat(target, { bigint: true }).catch(() => undefined);
  if (!existing) return;
  const isReplaceable = isFolder ? existing.isDirectory() && (await isEmpty(target)) : existing.isFile();
  if (!isReplaceable) {
    const wanted = isFolder ? "an empty folder" : "a file";
    throw invalid(`the output ${target} exists and is not ${wanted}; choose another name`);
  }
  for (const file of sources) {
    if (!(file instanceof DiskFile)) continue;
    const { dev, ino } = await stat(file.path, { bigint: true });
    if (dev === existing.dev && ino === existing.ino) {
      throw invalid(`the output ${target} is the source; choose another name`);
    }
  }
}

async function isEmpty(folder: string): Promise<boolean> {
  const names = await readdir(folder);
  return names.length === 0;
}
