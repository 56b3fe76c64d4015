// The stored arrays of one tensor, each checked before it is read.

import { type ErrorCode, FewbitsError } from "../errors.js";
import { type Readable, readPart } from "../io/readable.js";
import type { Stored, TensorRecord } from "./header.js";

const ARRAYS = {
  F64: Float64Array,
  F32: Float32Array,
  F16: Uint16Array,
  BF16: Uint16Array,
  I64: BigInt64Array,
  I32: Int32Array,
  I16: Int16Array,
  I8: Int8Array,
  U64: BigUint64Array,
  U32: Uint32Array,
  U16: Uint16Array,
  U8: Uint8Array,
  BOOL: Uint8Array,
};

type Dtype = keyof typeof ARRAYS;
type Length = number | ((length: number) => boolean);
type ArrayOf<Type extends Dtype> = InstanceType<(typeof ARRAYS)[Type]>;

export function isReadable(dtype: string): dtype is Dtype {
  return Object.hasOwn(ARRAYS, dtype);
}

export class Parts {
  readonly record: TensorRecord;
  readonly count: number;
  /** A row is one index of the first axis, with the other axes flattened. A vector is a single row. */
  readonly rows: number;
  readonly columns: number;
  readonly #file: Readable;
  readonly #tensor: string;
  readonly #stored: Map<string, Stored>;

  constructor(file: Readable, tensor: string, record: TensorRecord, stored: Map<string, Stored>) {
    this.#file = file;
    this.#tensor = tensor;
    this.record = record;
    this.#stored = stored;
    const { shape } = record;
    this.count = shape.reduce((count, extent) => count * extent, 1);
    this.rows = shape.length > 1 ? (shape[0] ?? 0) : 1;
    this.columns = this.count / this.rows;
  }

  /** The part with this role, which must have `length` elements, or a number of them that passes this test. */
  find(role: string, dtype: Dtype, length: Length): Stored {
    const part = this.#stored.get(this.record.parts[role] ?? "");
    const fits = (actual: number): boolean =>
      typeof length === "number" ? actual === length : length(actual);
    if (part?.dtype !== dtype || !fits(part.size / ARRAYS[dtype].BYTES_PER_ELEMENT)) {
      throw this.corrupt(`its part "${role}" is missing, or has the wrong type or size`);
    }
    return part;
  }

  async read<Type extends Dtype>(role: string, dtype: Type, length: Length): Promise<ArrayOf<Type>> {
    const { offset, size } = this.find(role, dtype, length);
    const bytes = await readPart(this.#file, offset, size);
    return new ARRAYS[dtype](bytes.buffer) as ArrayOf<Type>;
  }

  /** Its parameters, if it has no others than these. */
  parameters(...known: string[]): Partial<Record<string, unknown>> {
    const parameters = this.record.parameters ?? {};
    if (Object.keys(parameters).some((key) => !known.includes(key))) {
      throw this.corrupt("it has an unknown parameter");
    }
    return parameters;
  }

  corrupt(cause: string): FewbitsError {
    return this.failure("corrupt", `${cause}; the file is damaged, so get or make it again`);
  }

  failure(code: ErrorCode, cause: string): FewbitsError {
    const file = this.#file.name;
    const tensor = this.#tensor;
    return new FewbitsError({
      code,
      message: `${file}: tensor ${JSON.stringify(tensor)}: ${cause}`,
      file,
      tensor,
    });
  }
}
