// The table's rows: a plan, with the errors that jobs have measured.

import type { Accuracy, TensorReport } from "fewbits";

import { type Recipe, encodingKeyOf } from "./recipe.js";

export interface Planned {
  recipe: Recipe;
  tensors: TensorReport[];
}

/** Its `error` is given only if it was measured for the treatment that the tensor has now. */
export interface Row extends TensorReport {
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
  const treatment = ({ name, scheme }: TensorReport): string => `${scheme ?? ""} ${name}`;
  const valid = new Map<string, Accuracy | null>();
  const last = new Map<string, Accuracy | null>();
  for (const job of measured) {
    const applies = encodingKeyOf(job.recipe) === encodingKeyOf(recipe);
    for (const tensor of job.tensors) {
      last.set(tensor.name, tensor.error);
      if (applies) valid.set(treatment(tensor), tensor.error);
    }
  }
  return tensors.map((tensor) => ({
    ...tensor,
    error: valid.get(treatment(tensor)) ?? null,
    lastError: last.get(tensor.name) ?? null,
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
    .filter(({ name, storedAs }) => matches(name, filter) || matches(storedAs, filter))
    .sort((first, second) => sign * compare(first, second));
}
