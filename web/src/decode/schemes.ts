// Which parts each scheme has, as `docs/format.md` lists them. The arithmetic is the core's, in `web/decoders`.

import type * as Decoders from "../wasm/decoders/fewbits.js";
import { type Parts, isReadable } from "./parts.js";

type Wasm = typeof Decoders;

/** So many values at a time go through the module, whose memory never shrinks. */
const CHUNK = 1 << 18;
/** The longest row or block. It is `MAX_ROW_LENGTH` in the model crate. */
const MAX_UNIT = 1 << 21;

/** A tensor that is not quantized has the scheme "". */
export function decode(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const { scheme } = parts.record;
  const [, family, bits] = /^(rowwise|embedding|feedback)([1248])$/.exec(scheme) ?? [];
  if (family) return records(wasm, parts, family, Number(bits));
  if (["nf4", "fp4", "blockwise8"].includes(scheme)) return blockwise(wasm, parts);
  if (scheme === "affine8") return affine(wasm, parts);
  if (scheme === "int8") return int8(wasm, parts);
  if (/^fake([2-9]|1[0-6])$/.test(scheme)) return parts.read("values", "F32", parts.count);
  if (scheme === "") return plain(wasm, parts);
  throw parts.failure(
    "unknown-scheme",
    `this release does not know the scheme ${JSON.stringify(scheme)}; update fewbits`,
  );
}

/**
 * A unit is a row or a block: what cannot be decoded in part. `piece` decodes the values from `start` to `end`, which
 * are whole units but for the last.
 */
function inChunks(
  parts: Parts,
  unit: number,
  piece: (start: number, end: number) => Float32Array | undefined,
): Float32Array {
  const values = new Float32Array(parts.count);
  const step = Math.ceil(CHUNK / unit) * unit;
  for (let start = 0; start < values.length; start += step) {
    const decoded = piece(start, Math.min(start + step, values.length));
    if (!decoded) throw parts.corrupt(`from value ${start} on, it holds something that no encoder writes`);
    values.set(decoded, start);
  }
  return values;
}

function checkedUnit(parts: Parts, size: unknown): number {
  if (typeof size === "number" && Number.isInteger(size) && size >= 1 && size <= MAX_UNIT) return size;
  throw parts.corrupt("the length of its blocks or rows is out of range");
}

async function blockwise(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const { block_size, group_size, codebook = "" } = parts.parameters("block_size", "group_size", "codebook");
  const { scheme } = parts.record;
  const blockSize = checkedUnit(parts, block_size);
  const codesPerByte = scheme === "blockwise8" ? 1 : 2;
  const codes = await parts.read("codes", "U8", Math.ceil(parts.count / codesPerByte));
  // A table without a name is stored with the tensor.
  const table = scheme === "blockwise8" ? String(codebook) : scheme;
  const entries = table ? new Float32Array() : await parts.read("codebook", "F32", 256);
  const blocks = Math.ceil(parts.count / blockSize);
  const absmax =
    group_size === undefined
      ? await parts.read("absmax", "F32", blocks)
      : await nestedAbsmax(wasm, parts, blocks, checkedUnit(parts, group_size));
  return inChunks(parts, blockSize, (start, end) => {
    if (!absmax) return undefined;
    const bytes = codes.subarray(start / codesPerByte, Math.ceil(end / codesPerByte));
    const scales = absmax.subarray(start / blockSize, Math.ceil(end / blockSize));
    return wasm.blockwise(end - start, table, entries, blockSize, bytes, scales);
  });
}

/** Decodes scales that are quantized themselves. Gives nothing if they are damaged. */
async function nestedAbsmax(
  wasm: Wasm,
  parts: Parts,
  blocks: number,
  groupSize: number,
): Promise<Float32Array | undefined> {
  const [offset = NaN] = await parts.read("offset", "F32", 1);
  const groups = await parts.read("group_absmax", "F32", Math.ceil(blocks / groupSize));
  const codes = await parts.read("absmax", "U8", blocks);
  return wasm.nested(groupSize, codes, groups, offset);
}

/** For the schemes that store each row as one record of bytes. */
async function records(wasm: Wasm, parts: Parts, family: string, bits: number): Promise<Float32Array> {
  const { rule = "mean5" } = family === "feedback" ? parts.parameters("rule") : parts.parameters();
  if (rule !== "mean5") throw parts.corrupt("it has an unknown rule");
  const columns = checkedUnit(parts, parts.columns);
  // The decoder knows a record's exact length. This only keeps a false shape from taking memory.
  const isPlausible = (length: number): boolean =>
    length % parts.rows === 0 && 8 * length >= bits * parts.count;
  const rows = await parts.read("rows", "U8", isPlausible);
  const recordBytes = rows.length / parts.rows;
  return inChunks(parts, columns, (start, end) => {
    const bytes = rows.subarray((start / columns) * recordBytes, (end / columns) * recordBytes);
    return wasm.records(end - start, family, bits, columns, bytes);
  });
}

interface AffineParts {
  codes: Int8Array;
  /** One of each for the tensor, or for each row. */
  scales: Float32Array;
  zeroPoints: Int8Array;
}

export async function affineParts(parts: Parts): Promise<AffineParts> {
  const channels = parts.parameters("per_channel").per_channel ? parts.rows : 1;
  return {
    codes: await parts.read("codes", "I8", parts.count),
    scales: await parts.read("scale", "F32", channels),
    zeroPoints: await parts.read("zero_point", "I8", channels),
  };
}

async function affine(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const { codes, scales, zeroPoints } = await affineParts(parts);
  if (scales.length === 1) {
    // With one scale for all, each chunk can pass for a single channel.
    return inChunks(parts, 1, (start, end) =>
      wasm.affine(end - start, codes.subarray(start, end), scales, zeroPoints),
    );
  }
  const columns = checkedUnit(parts, parts.columns);
  return inChunks(parts, columns, (start, end) => {
    const firstRow = start / columns;
    const endRow = end / columns;
    return wasm.affine(
      columns,
      codes.subarray(start, end),
      scales.subarray(firstRow, endRow),
      zeroPoints.subarray(firstRow, endRow),
    );
  });
}

async function int8(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const columns = checkedUnit(parts, parts.columns);
  const codes = await parts.read("codes", "I8", parts.count);
  const absmax = await parts.read("absmax", "F32", parts.rows);
  return inChunks(parts, columns, (start, end) =>
    wasm.int8(columns, codes.subarray(start, end), absmax.subarray(start / columns, end / columns)),
  );
}

async function plain(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const { dtype } = parts.record;
  if (!isReadable(dtype)) {
    throw parts.failure("unsupported", `${JSON.stringify(dtype)} cannot be read as floats`);
  }
  if (dtype !== "F16" && dtype !== "BF16") {
    const values = await parts.read("values", dtype, parts.count);
    return values instanceof Float32Array ? values : Float32Array.from<number | bigint>(values, Number);
  }
  const bits = await parts.read("values", dtype, parts.count);
  return inChunks(parts, 1, (start, end) => wasm.widen(bits.subarray(start, end), dtype === "BF16"));
}
