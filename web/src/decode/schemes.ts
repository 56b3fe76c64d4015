// Which parts each scheme has, as `docs/format.md` lists them. The arithmetic is the core's, in `web/decoders`.

import type * as Decoders from "../wasm/decoders/fewbits.js";
import { type Parts, isReadable } from "./parts.js";

type Wasm = typeof Decoders;

/** So many values at a time go through the module, whose memory never shrinks. */
const CHUNK = 1 << 18;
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

/** `piece` decodes the values from `start` to `end`, which are whole units but for the last. */
function inChunks(
  parts: Parts,
  unit: number,
  piece: (start: number, end: number) => Float32Array | undefined,
): Float32Array {
  const [values, step] = [new Float32Array(parts.count), Math.ceil(CHUNK / unit) * unit];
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
  const [{ scheme }, size] = [parts.record, checkedUnit(parts, block_size)];
  const [table, perByte] = scheme === "blockwise8" ? [String(codebook), 1] : [scheme, 2];
  const [codes, blocks] = [
    await parts.read("codes", "U8", Math.ceil(parts.count / perByte)),
    Math.ceil(parts.count / size),
  ];
  const entries = table ? new Float32Array() : await parts.read("codebook", "F32", 256);
  const nested = async (group: number): Promise<Float32Array | undefined> => {
    const [offset = NaN] = await parts.read("offset", "F32", 1);
    const groups = await parts.read("group_absmax", "F32", Math.ceil(blocks / group));
    return wasm.nested(group, await parts.read("absmax", "U8", blocks), groups, offset);
  };
  const absmax = await (group_size === undefined
    ? parts.read("absmax", "F32", blocks)
    : nested(checkedUnit(parts, group_size)));
  return inChunks(parts, size, (start, end) => {
    const [bytes, scales] = [
      codes.subarray(start / perByte, Math.ceil(end / perByte)),
      absmax?.subarray(start / size, Math.ceil(end / size)),
    ];
    return scales && wasm.blockwise(end - start, table, entries, size, bytes, scales);
  });
}

async function records(wasm: Wasm, parts: Parts, family: string, bits: number): Promise<Float32Array> {
  const { rule = "mean5" } = parts.parameters(...(family === "feedback" ? ["rule"] : []));
  if (rule !== "mean5") throw parts.corrupt("it has an unknown rule");
  const columns = checkedUnit(parts, parts.columns);
  // The decoder knows a record's exact length. This only keeps a false shape from taking memory.
  const rows = await parts.read(
    "rows",
    "U8",
    (length) => length % parts.rows === 0 && 8 * length >= bits * parts.count,
  );
  const byteOf = (value: number): number => (value / columns) * (rows.length / parts.rows);
  return inChunks(parts, columns, (start, end) =>
    wasm.records(end - start, family, bits, columns, rows.subarray(byteOf(start), byteOf(end))),
  );
}

export async function affineParts(
  parts: Parts,
): Promise<[codes: Int8Array, scales: Float32Array, zeroPoints: Int8Array]> {
  const channels = parts.parameters("per_channel").per_channel ? parts.rows : 1;
  return [
    await parts.read("codes", "I8", parts.count),
    await parts.read("scale", "F32", channels),
    await parts.read("zero_point", "I8", channels),
  ];
}

async function affine(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const [codes, scales, zeroPoints] = await affineParts(parts);
  if (scales.length === 1) {
    return inChunks(parts, 1, (start, end) =>
      wasm.affine(end - start, codes.subarray(start, end), scales, zeroPoints),
    );
  }
  const columns = checkedUnit(parts, parts.columns);
  return inChunks(parts, columns, (start, end) => {
    const rows = [start / columns, end / columns] as const;
    return wasm.affine(
      columns,
      codes.subarray(start, end),
      scales.subarray(...rows),
      zeroPoints.subarray(...rows),
    );
  });
}

async function int8(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const columns = checkedUnit(parts, parts.columns);
  const [codes, absmax] = [
    await parts.read("codes", "I8", parts.count),
    await parts.read("absmax", "F32", parts.rows),
  ];
  return inChunks(parts, columns, (start, end) =>
    wasm.int8(columns, codes.subarray(start, end), absmax.subarray(start / columns, end / columns)),
  );
}

async function plain(wasm: Wasm, parts: Parts): Promise<Float32Array> {
  const { dtype } = parts.record;
  if (!isReadable(dtype))
    throw parts.failure("unsupported", `${JSON.stringify(dtype)} cannot be read as floats`);
  if (dtype !== "F16" && dtype !== "BF16") {
    const values = await parts.read("values", dtype, parts.count);
    return values instanceof Float32Array ? values : Float32Array.from<number | bigint>(values, Number);
  }
  const bits = await parts.read("values", dtype, parts.count);
  return inChunks(parts, 1, (start, end) => wasm.widen(bits.subarray(start, end), dtype === "BF16"));
}
