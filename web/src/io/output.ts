// Where a job's bytes go, in any order.

import { writeFailed } from "../errors.js";
import type { Report } from "../types/results.js";

/** A file or a folder to write. */
export interface Target extends Pick<Report, "files"> {
  size: number;
}

/** Each part of a split model is one. */
export function targetsOf({ files, outputBytes }: Report, isFolder: boolean): Target[] {
  if (!files) return [{ size: outputBytes }];
  return isFolder ? [{ size: outputBytes, files }] : files.map(({ size }) => ({ size }));
}

export interface Output {
  /** `file` is 0 unless there are several. */
  write(file: number, offset: number, bytes: Uint8Array): Promise<void> | void;
}

export interface FileOutput extends Output {
  /** Gives the file, if it is nowhere but in memory. */
  commit: (() => Promise<Blob>) | (() => Promise<void> | void);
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

/**
 * Lets `fill` write what `create` opens, with the files of all targets numbered through. If it throws, the caller's
 * files stay as they were.
 */
export async function writeFiles<Result>(
  targets: Target[],
  create: (target: Target, index: number) => Promise<FileOutput>,
  fill: (output: Output) => Promise<Result>,
): Promise<{ result: Result; held: Blob[] }> {
  const outputs: FileOutput[] = [];
  const files: { output: Output; file: number }[] = [];
  try {
    for (const [index, target] of targets.entries()) {
      const output = await checked(() => create(target, index));
      outputs.push(output);
      for (let file = 0; file < (target.files?.length ?? 1); file++) files.push({ output, file });
    }
    const result = await fill({
      write(number, offset, bytes) {
        const place = files[number];
        if (!place) throw new RangeError(`there is no output file ${number}`);
        return checked(() => place.output.write(place.file, offset, bytes));
      },
    });
    const held: Blob[] = [];
    for (const output of outputs) {
      const file = await checked(async () => output.commit());
      if (file) held.push(file);
    }
    return { result, held };
  } catch (error) {
    for (const output of outputs) await checked(() => output.abandon()).catch(() => undefined);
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
