// What the page says of how an error is known.

import type { Basis } from "fewbits";

import { bytes, decibels } from "./format.js";
import type { Point } from "./state/points.js";

/** The surest first. `sign` goes before a ratio of signal to noise. */
export const BASES: Record<Basis, { sign: string; word: string; meaning: string }> = {
  measured: { sign: "", word: "measured", meaning: "Measured on all weights" },
  estimate: { sign: "≈ ", word: "estimate", meaning: "Estimated from a sample, and seldom over 1.5 dB off" },
  rough: {
    sign: "≈ ",
    word: "rough",
    meaning: "Rough: a few outliers decide it, so it can be several dB off",
  },
  bound: { sign: "≤ ", word: "bound", meaning: "A bound: the true ratio is lower, by up to about 10 dB" },
};

export function ratioOf({ snr, basis }: Point): string {
  return BASES[basis].sign + decibels(snr);
}

export function describePoint(point: Point): string {
  return `${point.scheme}: ${bytes(point.size)}, ${ratioOf(point)} (${BASES[point.basis].word})`;
}
