// Writes output bytes from WebAssembly memory.

import { writeFailed } from "../errors.js";
import type { Destination } from "../protocol.js";

export interface Output {
  write(offset: number, bytes: Uint8Array): Promise<void> | void;
}

interface FileOutput extends Output {
  commit(): Promise<void> | void;
  abandon(): Promise<void> | void;
}

/** Only workers have this, so TypeScript's DOM library does not. */
interface SyncAccessHandle {
  write(bytes: Uint8Array, options: { at: number }): number;
  truncate(size: number): void;
  flush(): void;
  close(): void;
}

/** Keeps the last `data.byteLength` bytes of an output of `size` bytes. */
export function bufferOutput(data: ArrayBuffer, size: number): Output {
  const skipped = size - data.byteLength;
  return {
    write(offset, bytes) {
      if (offset >= skipped) new Uint8Array(data).set(bytes, offset - skipped);
    },
  };
}

/** Lets `fill` write a file of `size` bytes. If it throws, a file of the caller's stays as it was. */
export async function writeFile<T>(
  destination: Destination,
  size: number,
  fill: (output: Output) => Promise<T>,
): Promise<T> {
  const file = await checked(() =>
    "folders" in destination ? privateFile(destination, size) : callersFile(destination),
  );
  try {
    const result = await fill({ write: (offset, bytes) => checked(() => file.write(offset, bytes)) });
    await checked(() => file.commit());
    return result;
  } catch (error) {
    await checked(() => file.abandon()).catch(() => undefined);
    throw error;
  }
}

async function checked<T>(action: () => Promise<T> | T): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw writeFailed(error);
  }
}

/** The fastest way to write, and the only one that takes shared memory. */
async function privateFile(
  { folders, name }: { folders: string[]; name: string },
  size: number,
): Promise<FileOutput> {
  let folder = await navigator.storage.getDirectory();
  for (const child of folders) folder = await folder.getDirectoryHandle(child);
  const handle = await folder.getFileHandle(name, { create: true });
  const access = await (
    handle as unknown as { createSyncAccessHandle(): Promise<SyncAccessHandle> }
  ).createSyncAccessHandle();
  try {
    // A quota that is too small shows now, and not after minutes of work.
    access.truncate(size);
  } catch (error) {
    access.close();
    throw error;
  }
  return {
    write(at, bytes) {
      // Chromium can report a full disk by a wrong count, without throwing.
      if (access.write(bytes, { at }) !== bytes.length)
        throw new Error("the browser stored only a part of it");
    },
    commit() {
      access.flush();
      access.close();
    },
    abandon() {
      access.close();
    },
  };
}

/** The browser writes to a twin of the file, and swaps it in on closing. */
async function callersFile(handle: FileSystemFileHandle): Promise<FileOutput> {
  const stream = await handle.createWritable();
  return {
    write: (position, bytes) => stream.write({ type: "write", position, data: bytes.slice() }),
    commit: () => stream.close(),
    abandon: () => stream.abort(),
  };
}
