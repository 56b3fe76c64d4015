// Reads the header of a `fewbits` file, or of any safetensors file.

import { type FewbitsError, inFile } from "../errors.js";
import { type Readable, readPart } from "../io/readable.js";

/** A file starts with the length of its JSON header, as a little-endian number of so many bytes. */
const LENGTH_BYTES = 8;
/** That of `{}`. */
const MIN_HEADER_BYTES = 2;
/** The limit of the safetensors format. */
const MAX_HEADER_BYTES = 100_000_000;
const RECORD_PREFIX = "fewbits.tensor.";

/** An array in the file. */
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
  const length = await readLength(file);
  const dataStart = LENGTH_BYTES + length;
  if (dataStart > file.size) throw wrongSize(file, dataStart);
  const json = await readPart(file, LENGTH_BYTES, length);

  const { __metadata__, ...entries } = parseObject(file, new TextDecoder().decode(json));
  const { "fewbits.version": version = "1", ...keys } = Object(__metadata__) as Record<string, string>;
  if (version !== "1") {
    const cause = `the file has format version ${JSON.stringify(version)}; update fewbits`;
    throw inFile(file.name, "unknown-version", cause);
  }

  const header: Header = { stored: new Map(), records: new Map(), metadata: {} };
  let dataLength = 0;
  for (const [tensor, entry] of Object.entries(entries)) {
    const { dtype, shape, data_offsets: span } = Object(entry) as Record<string, unknown>;
    if (typeof dtype !== "string" || !areCounts(shape) || !areCounts(span)) throw damaged(file);
    const [start, end] = span;
    if (start === undefined || end === undefined || end < start) throw damaged(file);
    dataLength = Math.max(dataLength, end);
    header.stored.set(tensor, { dtype, shape, offset: dataStart + start, size: end - start });
  }
  if (dataStart + dataLength !== file.size) throw wrongSize(file, dataStart + dataLength);

  for (const [key, value] of Object.entries(keys)) {
    if (!key.startsWith(RECORD_PREFIX)) {
      header.metadata[key] = value;
      continue;
    }
    const record = parseObject(file, value);
    if (typeof record.scheme !== "string" || !areCounts(record.shape) || !record.parts) throw damaged(file);
    header.records.set(key.slice(RECORD_PREFIX.length), record as unknown as TensorRecord);
  }
  return header;
}

async function readLength(file: Readable): Promise<number> {
  const prefix = await readPart(file, 0, Math.min(file.size, LENGTH_BYTES));
  const length = file.size < LENGTH_BYTES ? 0 : Number(new DataView(prefix.buffer).getBigUint64(0, true));
  if (length >= MIN_HEADER_BYTES && length <= MAX_HEADER_BYTES) return length;

  // These two are what a download most often gives in place of the file.
  const text = new TextDecoder().decode(prefix);
  let kind = "";
  if (text === "version ") kind = "a Git LFS pointer, ";
  if (text.startsWith("<")) kind = "a web page, ";
  throw inFile(file.name, "foreign-file", `this is ${kind}not a fewbits or safetensors file`);
}

function parseObject(file: Readable, json: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(json)) as Record<string, unknown>;
  } catch {
    throw damaged(file);
  }
}

function damaged({ name }: Readable): FewbitsError {
  return inFile(name, "invalid-header", "its header is damaged; download or make the file again");
}

function wrongSize({ name, size }: Readable, expected: number): FewbitsError {
  const code = size < expected ? "truncated" : "trailing-bytes";
  return inFile(name, code, `the file has ${size} bytes, but should have ${expected}; download it again`);
}

function areCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);
}
