// The two kinds of file that a browser can write out of order.

import type { FileOutput } from "../io/output.js";
import type { PrivatePath } from "../protocol/messages.js";

/** Only workers have this, so TypeScript's DOM library does not. */
interface SyncAccessHandle {
  write(bytes: Uint8Array, options: { at: number }): number;
  truncate(size: number): void;
  close(): void;
}

interface WorkerFileHandle extends FileSystemFileHandle {
  createSyncAccessHandle(): Promise<SyncAccessHandle>;
}

/** The fastest way to write, and the only one that takes shared memory. */
export async function privateFile({ folders, name }: PrivatePath, size: number): Promise<FileOutput> {
  let folder = await navigator.storage.getDirectory();
  for (const child of folders) folder = await folder.getDirectoryHandle(child);
  const handle = await folder.getFileHandle(name, { create: true });
  const access = await (handle as WorkerFileHandle).createSyncAccessHandle();
  const close = (): void => {
    access.close();
  };
  try {
    // A quota that is too small shows now, and not after minutes of work.
    access.truncate(size);
  } catch (error) {
    close();
    throw error;
  }
  return {
    write(_, at, bytes) {
      // Chromium can report a full disk by a wrong count, without throwing.
      if (access.write(bytes, { at }) !== bytes.length) {
        throw new Error("the browser stored only a part of it");
      }
    },
    // Without a flush, which would wait for the disk: this file need not outlast the browser.
    commit: close,
    abandon: close,
  };
}

/** The browser writes to a twin of the file, and swaps it in on closing. */
export async function callersFile(handle: FileSystemFileHandle): Promise<FileOutput> {
  const stream = await handle.createWritable();
  return {
    // A copy, because the stream refuses shared memory.
    write: (_, position, bytes) => stream.write({ type: "write", position, data: bytes.slice() }),
    commit: () => stream.close(),
    abandon: () => stream.abort(),
  };
}
