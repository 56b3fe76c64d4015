// Writes a file, or the files of a folder, at a draft's path.

import { type FileHandle, mkdir, open, stat } from "node:fs/promises";
import { dirname, join } from "node:path";

import { invalid } from "../errors.js";
import type { FileOutput, Target } from "../io/output.js";
import type { Readable } from "../io/readable.js";
import type { DraftPath } from "../protocol/messages.js";
import { DiskFile, isSameFile } from "./files.js";

export async function createDraft(
  { draft, target }: DraftPath,
  { files }: Target,
  sources: Iterable<Readable>,
): Promise<FileOutput> {
  for (const source of sources) {
    if (source instanceof DiskFile && (await areSame(target, source.path))) {
      throw invalid(`the output ${target} is the source; choose another name`);
    }
  }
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

/** Under any names. */
async function areSame(...paths: [string, string]): Promise<boolean> {
  const [a, b] = await Promise.all(paths.map((path) => stat(path, { bigint: true }).catch(() => undefined)));
  return a !== undefined && b !== undefined && isSameFile(a, b);
}
