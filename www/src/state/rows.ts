// The table's rows: a plan, with the errors that jobs have measured.

import type { Accuracy, TensorReport } from "fewbits";

import { type Recipe, encodingKeyOf } from "./recipe.js";

export interface Tensor extends TensorReport {
  /** Its name, or that in the output, where one tensor of the source gives several. The engine takes either. */
  id: string;
}

export function withIds(tensors: TensorReport[]): Tensor[] {
  const counts = new Map<string, number>();
  for (const { name } of tensors) counts.set(name, (counts.get(name) ?? 0) + 1);
  const idOf = ({ name, storedAs }: TensorReport): string =>
    counts.get(name) === 1 ? name : (storedAs ?? name);
  return tensors.map((tensor) => ({ ...tensor, id: idOf(tensor) }));
}

export interface Planned {
  recipe: Recipe;
  tensors: Tensor[];
}

/** Its `error` is given only if it was measured for the treatment that the tensor has now. */
export interface Row extends Tensor {
  /** The last one under any treatment, so that an override does not move the row. It is never shown. */
  lastError: Accuracy | null;
}

export const COLUMNS = {
  Tensor: ({ name }) => name,
  Shape: ({ shape }) => shape.reduce((count, extent) => count * extent, 1),
  Scheme: ({ scheme }) => scheme ?? "",
  Size: ({ outputBytes }) => outputBytes,
  Bits: ({ bitsPerWeight }) => bitsPerWeight,
  SNR: ({ error, lastError }) => (error ?? lastError)?.snrDb ?? Number.MAX_VALUE,
} satisfies Record<string, (row: Row) => string | number>;

export type Column = keyof typeof COLUMNS;

export interface View {
  filter: string;
  column: Column;
  sign: number;
  /** Laying out every row of a large model would stall the page. */
  limit: number;
}

export const FIRST_VIEW: View = { filter: "", column: "Tensor", sign: 1, limit: 100 };

const collator = new Intl.Collator("en", { numeric: true });

/** `measured` has the oldest job first. */
export function rowsOf({ recipe, tensors }: Planned, measured: readonly Planned[]): Row[] {
  const treatment = ({ id, scheme }: Tensor): string => `${scheme ?? ""} ${id}`;
  const valid = new Map<string, Accuracy | null>();
  const last = new Map<string, Accuracy | null>();
  for (const job of measured) {
    const applies = encodingKeyOf(job.recipe) === encodingKeyOf(recipe);
    for (const tensor of job.tensors) {
      last.set(tensor.id, tensor.error);
      if (applies) valid.set(treatment(tensor), tensor.error);
    }
  }
  return tensors.map((tensor) => ({
    ...tensor,
    error: valid.get(treatment(tensor)) ?? null,
    lastError: last.get(tensor.id) ?? null,
  }));
}

export function matches(name: string | null, filter: string): boolean {
  return name?.toLowerCase().includes(filter.trim().toLowerCase()) ?? false;
}

export function inView(rows: Row[], { filter, column, sign }: View): Row[] {
  const compare = (first: Row, second: Row): number => {
    const a = COLUMNS[column](first);
    const b = COLUMNS[column](second);
    return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
  };
  return rows
    .filter(({ name, storedAs, node = null }) => [name, storedAs, node].some((each) => matches(each, filter)))
    .sort((first, second) => sign * compare(first, second));
}
