/** A file that is read in pieces, most of them one after the other. */
export interface Readable {
  readonly name: string;
  readonly size: number;
  /** Fills `target`, which may be in shared memory. */
  read(offset: number, target: Uint8Array): Promise<void> | void;
  /** Called before a job. Gives a function for after it, which fails if the file has changed. */
  watch?(): Promise<() => Promise<void>> | (() => Promise<void>);
  /** For the external data of an ONNX graph. Fails if this is a link out of that graph's folder. */
  checkBeside?(graph: Readable): Promise<void>;
  /** Lets go of streams and handles. It can be read again afterwards. */
  close?(): void;
}

export function bufferFile(name: string, bytes: Uint8Array): Readable {
  return {
    name,
    size: bytes.length,
    read(offset, target) {
      target.set(bytes.subarray(offset, offset + target.length));
    },
  };
}

export async function readPart(
  file: Readable,
  offset: number,
  length: number,
): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = new Uint8Array(length);
  await file.read(offset, bytes);
  return bytes;
}
