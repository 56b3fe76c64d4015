// Reads the header of a `fewbits` file, or of any safetensors file.

import { inFile } from "../errors.js";
import { type Readable, readPart } from "../io/readable.js";

const MAX_HEADER_BYTES = 100_000_000;
const RECORD_PREFIX = "fewbits.tensor.";

export interface Stored {
  dtype: string;
  shape: number[];
  offset: number;
  size: number;
}

/** How a tensor was quantized. */
export interface TensorRecord {
  scheme: string;
  dtype: string;
  shape: number[];
  parts: Partial<Record<string, string>>;
  parameters: Partial<Record<string, unknown>> | null;
}

export interface Header {
  stored: Map<string, Stored>;
  records: Map<string, TensorRecord>;
  metadata: Record<string, string>;
}

export async function readHeader(file: Readable): Promise<Header> {
  const { name, size } = file;
  const prefix = await readPart(file, 0, Math.min(size, 8));
  const length = size < 8 ? 0 : Number(new DataView(prefix.buffer).getBigUint64(0, true));
  if (length < 2 || length > MAX_HEADER_BYTES) {
    const text = new TextDecoder().decode(prefix);
    const kind = text === "version " ? "a Git LFS pointer, " : text.startsWith("<") ? "a web page, " : "";
    throw inFile(name, "foreign-file", `this is ${kind}not a fewbits or safetensors file`);
  }
  const wrongSize = (expected: number): Error =>
    inFile(
      name,
      size < expected ? "truncated" : "trailing-bytes",
      `the file has ${size} bytes, but should have ${expected}; download it again`,
    );
  if (8 + length > size) throw wrongSize(8 + length);
  const json = await readPart(file, 8, length);

  const invalid = (): Error =>
    inFile(name, "invalid-header", "its header is damaged; download or make the file again");
  const parse = (text: unknown): Record<string, unknown> => {
    try {
      return Object(JSON.parse(text as string)) as Record<string, unknown>;
    } catch {
      throw invalid();
    }
  };
  const { __metadata__, ...entries } = parse(new TextDecoder().decode(json));
  const { "fewbits.version": version = "1", ...keys } = Object(__metadata__) as Record<string, string>;
  if (version !== "1")
    throw inFile(
      name,
      "unknown-version",
      `the file has format version ${JSON.stringify(version)}; update fewbits`,
    );

  const header: Header = { stored: new Map(), records: new Map(), metadata: {} };
  let last = 0;
  for (const [tensor, entry] of Object.entries(entries)) {
    const { dtype, shape, data_offsets: span } = Object(entry) as Record<string, unknown>;
    if (typeof dtype !== "string" || !areCounts(shape) || !areCounts(span)) throw invalid();
    const [start = 1, end = 0] = span;
    if (end < start) throw invalid();
    last = Math.max(last, end);
    header.stored.set(tensor, { dtype, shape, offset: 8 + length + start, size: end - start });
  }
  if (8 + length + last !== size) throw wrongSize(8 + length + last);
  for (const [key, value] of Object.entries(keys)) {
    if (!key.startsWith(RECORD_PREFIX)) {
      header.metadata[key] = value;
      continue;
    }
    const record = parse(value);
    if (typeof record.scheme !== "string" || !areCounts(record.shape) || !record.parts) throw invalid();
    header.records.set(key.slice(RECORD_PREFIX.length), record as unknown as TensorRecord);
  }
  return header;
}

function areCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);
}
