// Finds the vectors in a file, and reads them into the module's memory.

import type { Header } from "../decode/header.js";
import { Parts } from "../decode/parts.js";
import { type Surroundings, loaderOf, openFile } from "../decode/source.js";
import { inFile } from "../errors.js";
import { type Readable, readPart } from "../io/readable.js";
import * as wasm from "../wasm/vectors/fewbits.js";
import { PackedVectors } from "./packed.js";
import type { Id, Vectors, VectorsOptions, VectorsSource } from "./types.js";

const BITS = new Map([
  ["feedback1", 1],
  ["embedding2", 2],
  ["embedding4", 4],
  ["embedding8", 8],
]);
const IDS_KEY = "fewbits.ids";

/** It is `MAX_COLUMNS` in the core's search. */
const MAX_DIMENSIONS = 1 << 16;
/** The most that Rust allocates at once in WebAssembly. */
const MAX_BYTES = 2 ** 31 - 1;
/** So many are read at a time. The module's memory can move while a read waits, so they do not go straight there. */
const PIECE_BYTES = 32 << 20;

const load = loaderOf(wasm.default);

export async function loadVectors(
  surroundings: Surroundings,
  source: VectorsSource,
  { tensor, ...options }: VectorsOptions,
): Promise<Vectors> {
  const [{ file, header }, { memory }] = await Promise.all([
    openFile(surroundings, source, options),
    load(surroundings),
  ]);
  const { parts, bits } = choose(file, header, tensor);
  const ids = idsOf(header, parts);
  const { offset, size } = parts.find(
    "rows",
    "U8",
    (length) => length === parts.rows * wasm.rowBytes(bits, parts.columns),
  );

  const rows = size <= MAX_BYTES ? wasm.Rows.reserve(bits, parts.columns, parts.rows) : undefined;
  if (!rows) {
    throw parts.failure(
      "too-large",
      `there is no memory for its ${size} bytes; use fewer bits or fewer vectors`,
    );
  }
  try {
    for (let done = 0; done < size; done += PIECE_BYTES) {
      const piece = await readPart(file, offset + done, Math.min(PIECE_BYTES, size - done));
      new Uint8Array(memory.buffer).set(piece, rows.address() + done);
    }
  } catch (error) {
    rows.free();
    throw error;
  } finally {
    file.close?.();
  }
  return new PackedVectors(parts, rows, ids);
}

function choose(
  file: Readable,
  { records, stored }: Header,
  tensor: string | undefined,
): { parts: Parts; bits: number } {
  if (tensor !== undefined && !stored.has(tensor)) {
    throw inFile(file.name, "not-found", `there is no tensor ${JSON.stringify(tensor)}`);
  }
  const [first, second] = [...records].filter(
    ([name, { scheme }]) => BITS.has(scheme) && name === (tensor ?? name),
  );
  if (!first) {
    const cause = `only ${[...BITS.keys()].join(", ")} can be searched; quantize the vectors with one of these schemes`;
    throw inFile(file.name, "unsupported", cause);
  }
  const [name, record] = first;
  if (second) {
    const cause = `several tensors could be the vectors; name one, such as ${JSON.stringify(name)}, in the option "tensor"`;
    throw inFile(file.name, "ambiguous-source", cause);
  }

  const parts = new Parts(file, name, record, stored);
  const bits = BITS.get(record.scheme) ?? 0;
  const { rule = "mean5" } = bits === 1 ? parts.parameters("rule") : parts.parameters();
  if (rule !== "mean5") throw parts.corrupt("it has an unknown rule");
  if (parts.columns > MAX_DIMENSIONS) {
    throw parts.failure(
      "too-large",
      `its rows have ${parts.columns} values, and the limit is ${MAX_DIMENSIONS}`,
    );
  }
  if (wasm.rowBytes(bits, parts.columns) === 0) throw parts.corrupt("its rows do not fit its scheme");
  return { parts, bits };
}

function idsOf({ metadata }: Header, parts: Parts): Id[] | null {
  const json = metadata[IDS_KEY];
  if (json === undefined) return null;
  let ids: unknown;
  try {
    ids = JSON.parse(json);
  } catch {
    throw parts.corrupt("its ids are not JSON");
  }
  const isId = (id: unknown): id is Id => typeof id === "string" || typeof id === "number";
  if (Array.isArray(ids) && ids.length === parts.rows && ids.every(isId)) return ids;
  throw parts.corrupt("it does not have an id for each row");
}
