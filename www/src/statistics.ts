// What the pictures of a tensor show.

import type { Preview } from "fewbits";

const SIDE = 48;

export interface Grid {
  values: Float32Array;
  columns: number;
  /** The magnitude that gets the strongest colour. */
  limit: number;
}

/** The magnitude that all but a few outliers stay within. */
export function reach(values: Float32Array): number {
  const sizes = values.map(Math.abs).sort();
  return [sizes[Math.floor(0.998 * sizes.length)], sizes.at(-1)].find((size) => size) ?? 1;
}

export function levelsOf({ after, groupSize }: Preview, group: number): number[] {
  return [...new Set(after.subarray(group * groupSize, (group + 1) * groupSize))];
}

/** The one whose largest magnitude is the median. */
export function typicalGroup({ before, groupSize }: Preview): number {
  const peaks = Array.from({ length: Math.ceil(before.length / groupSize) }, (_, group) =>
    before
      .subarray(group * groupSize, (group + 1) * groupSize)
      .reduce((peak, value) => Math.max(peak, Math.abs(value)), 0),
  );
  return peaks.indexOf(peaks.toSorted((a, b) => a - b)[peaks.length >> 1] ?? 0);
}

/** The first rows and columns. Before and after share their colours. */
export function corner(preview: Preview): Record<"before" | "after" | "error", Grid> {
  const columns = Math.min(SIDE, preview.columns, preview.before.length);
  const rows = Math.min(SIDE, Math.max(1, Math.floor(preview.before.length / preview.columns)));
  const cut = (values: Float32Array): Float32Array =>
    Float32Array.from(
      { length: rows * columns },
      (_, cell) => values[Math.floor(cell / columns) * preview.columns + (cell % columns)] ?? 0,
    );
  const [before, after] = [cut(preview.before), cut(preview.after)];
  const [error, limit] = [after.map((value, cell) => value - (before[cell] ?? 0)), reach(before)];
  return {
    before: { values: before, columns, limit },
    after: { values: after, columns, limit },
    error: { values: error, columns, limit: reach(error) },
  };
}
