// Writes a file, or the files of a folder, at a draft's path.

import { type FileHandle, mkdir, open, readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";

import { invalid } from "../errors.js";
import type { Report } from "../types/results.js";
import type { Input } from "../worker/input.js";
import type { FileOutput } from "../worker/output.js";
import { DiskFile } from "./files.js";

export async function createDraft(
  { draft, target }: { draft: string; target: string },
  { files }: Report,
  input: Input,
): Promise<FileOutput> {
  await checkTarget(target, files !== undefined, input);
  const handles: FileHandle[] = [];
  const close = async (): Promise<void> => {
    await Promise.all(handles.map((handle) => handle.close()));
  };
  for (const path of files?.map(({ name }) => join(draft, name)) ?? [draft]) {
    await mkdir(dirname(path), { recursive: true });
    handles.push(await open(path, "wx"));
  }
  return {
    async write(file, offset, bytes) {
      const handle = handles[file];
      if (!handle) throw new RangeError(`there is no output file ${file}`);
      for (let done = 0; done < bytes.length;) {
        done += (await handle.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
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
async function checkTarget(target: string, isFolder: boolean, input: Input): Promise<void> {
  const existing = await stat(target, { bigint: true }).catch(() => undefined);
  if (!existing) return;
  if (isFolder ? !existing.isDirectory() || (await readdir(target)).length > 0 : !existing.isFile()) {
    throw invalid(
      `the output ${target} exists and is not ${isFolder ? "an empty folder" : "a file"}; choose another name`,
    );
  }
  for (const file of [...input.used].filter((file) => file instanceof DiskFile)) {
    const { dev, ino } = await stat(file.path, { bigint: true });
    if (dev === existing.dev && ino === existing.ino)
      throw invalid(`the output ${target} is the source; choose another name`);
  }
}
