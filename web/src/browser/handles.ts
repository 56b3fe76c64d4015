// Outputs at the handles that a caller gives: one file, or new files in a folder.

import type { Write } from "../caller/platform.js";
import { FewbitsError, invalid, writeFailed } from "../errors.js";

export async function writeToHandle<T>(output: unknown, names: string[], write: Write<T>): Promise<T> {
  // The classes are missing where the private file system is, as from a page that is not served over HTTPS.
  const isHandle = typeof FileSystemHandle !== "undefined" && output instanceof FileSystemHandle;
  if (!isHandle) {
    throw invalid("the output must be a FileSystemFileHandle, because it is not written in order");
  }
  if (!(FileSystemFileHandle.prototype as Partial<FileSystemFileHandle>).createWritable) {
    const message =
      "this browser cannot write to a FileSystemFileHandle; leave `output` out, and take `report.file`";
    throw new FewbitsError({ code: "unsupported", message });
  }
  if (output instanceof FileSystemDirectoryHandle) return fillFolder(output, names, write);
  if (names.length > 1) {
    throw invalid("several files need a FileSystemDirectoryHandle as the output, or none");
  }
  return replaceFile(output as FileSystemFileHandle, write);
}

/** The browser itself makes a file whole or nothing. */
async function replaceFile<T>(file: FileSystemFileHandle, write: Write<T>): Promise<T> {
  try {
    // A missing permission shows now, before anything is downloaded.
    const trial = await file.createWritable();
    await trial.abort();
  } catch (error) {
    throw writeFailed(error);
  }
  return (await write([file])).result;
}

/** Several files cannot be replaced as one, so none is. */
async function fillFolder<T>(
  folder: FileSystemDirectoryHandle,
  names: string[],
  write: Write<T>,
): Promise<T> {
  for (const name of names) {
    const isTaken = await folder.getFileHandle(name).then(Boolean, () => false);
    if (isTaken) {
      throw invalid(`${name} exists in the folder ${folder.name}; remove it, or choose another folder`);
    }
  }
  const files: FileSystemFileHandle[] = [];
  try {
    for (const name of names) {
      files.push(
        await folder
          .getFileHandle(name, { create: true })
          .catch((error: unknown) => Promise.reject(writeFailed(error))),
      );
    }
    return (await write(files)).result;
  } catch (error) {
    for (const { name } of files) await folder.removeEntry(name).catch(() => undefined);
    throw error;
  }
}
