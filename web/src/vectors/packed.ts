// The calls on vectors that have been read. The arithmetic is the core's, in `web/vectors`.

import type { Parts } from "../decode/parts.js";
import { FewbitsError, invalid } from "../errors.js";
import type { Rows } from "../wasm/vectors/fewbits.js";
import type { Id, Match, SearchOptions, Vectors } from "./types.js";

export class PackedVectors implements Vectors {
  readonly length: number;
  readonly dimensions: number;
  readonly scheme: string;
  readonly ids: readonly Id[] | null;
  readonly #parts: Parts;
  #rows: Rows | undefined;

  constructor(parts: Parts, rows: Rows, ids: readonly Id[] | null) {
    this.length = parts.rows;
    this.dimensions = parts.columns;
    this.scheme = parts.record.scheme;
    this.ids = ids;
    this.#parts = parts;
    this.#rows = rows;
  }

  row(index: number): Float32Array {
    if (!Number.isInteger(index) || index < 0 || index >= this.length) {
      throw invalid(`the index is ${index}, but must be a whole number from 0 to ${this.length - 1}`);
    }
    return this.#unlessDamaged(this.#open().row(index));
  }

  search(query: ArrayLike<number>, options: SearchOptions = {}): Match[] {
    const { count = 10, metric = "cosine", ...others } = options;
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) throw invalid(`a search has no option "${unknown}"`);
    if (!["cosine", "dot"].includes(metric)) throw invalid('the metric must be "cosine" or "dot"');
    if (Math.floor(count) !== count || count < 0) {
      throw invalid(`the count is ${count}, but must be a whole number`);
    }
    const { length } = Object(query) as { length?: number };
    if (length !== this.dimensions) {
      throw invalid(`the query has ${length ?? "no"} values, but must have ${this.dimensions}`);
    }
    const values = Float32Array.from(query);
    if (!values.every(Number.isFinite)) throw invalid("the query has a value that is not finite");

    const found = this.#unlessDamaged(
      this.#open().best(values, metric === "cosine", Math.min(count, this.length)),
    );
    return Array.from({ length: found.length / 2 }, (_, rank) => {
      const [index = 0, score = 0] = found.subarray(2 * rank, 2 * rank + 2);
      return { index, id: this.ids?.[index] ?? index, score };
    });
  }

  close(): void {
    this.#rows?.free();
    this.#rows = undefined;
  }

  #open(): Rows {
    if (!this.#rows) throw new FewbitsError({ code: "closed", message: "the vectors are closed" });
    return this.#rows;
  }

  #unlessDamaged<T>(result: T | undefined): T {
    if (result === undefined) throw this.#parts.corrupt("a row holds something that no encoder writes");
    return result;
  }
}
