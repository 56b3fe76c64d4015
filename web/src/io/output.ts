// Where a job's bytes go, in any order.

import { writeFailed } from "../errors.js";

export interface Output {
  /** `file` is 0 unless the output is a folder. */
  write(file: number, offset: number, bytes: Uint8Array): Promise<void> | void;
}

export interface FileOutput extends Output {
  /** Gives the file, if it is nowhere but in memory. */
  commit: (() => Promise<File>) | (() => Promise<void> | void);
  abandon(): Promise<void> | void;
}

/** Keeps the last `data.byteLength` bytes of an output of `size` bytes. */
export function bufferOutput(data: ArrayBuffer, size: number): Output {
  const skipped = size - data.byteLength;
  return {
    write(_, offset, bytes) {
      if (offset >= skipped) new Uint8Array(data).set(bytes, offset - skipped);
    },
  };
}

/** Lets `fill` write what `create` opens. If it throws, a file of the caller's stays as it was. */
export async function writeFile<T extends object>(
  create: () => Promise<FileOutput>,
  fill: (output: Output) => Promise<T>,
): Promise<T & { file?: File }> {
  const output = await checked(create);
  try {
    const result = await fill({
      write: (file, offset, bytes) => checked(() => output.write(file, offset, bytes)),
    });
    const file = await checked(async () => output.commit());
    return file ? { ...result, file } : result;
  } catch (error) {
    await checked(() => output.abandon()).catch(() => undefined);
    throw error;
  }
}

/** Whatever `action` throws becomes a failure to write. */
async function checked<T>(action: () => Promise<T> | T): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw writeFailed(error);
  }
}
