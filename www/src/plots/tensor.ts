import { frame, plot, raster, rectY, ruleX, ruleY } from "@observablehq/plot";

import { type Grid, reach } from "../statistics.js";

const BINS = 120;

export function histogram(values: Float32Array, levels: number[], width: number): Element {
  const limit = 1.02 * levels.reduce((limit, level) => Math.max(limit, Math.abs(level)), reach(values));
  const [counts, step] = [new Uint32Array(BINS), (2 * limit) / BINS];
  for (const value of values) {
    const bin = Math.floor((value + limit) / step);
    if (bin >= 0 && bin < BINS) counts[bin] = (counts[bin] ?? 0) + 1;
  }
  const bins = Array.from(counts, (count, bin) => ({
    count,
    from: bin * step - limit,
    to: (bin + 1) * step - limit,
  }));
  return plot({
    width,
    height: 190,
    marginBottom: 36,
    x: { label: "Weight", domain: [-limit, limit], ticks: width / 90 },
    y: { label: "Count", tickFormat: "~s", ticks: 4 },
    marks: [
      rectY(bins, { x1: "from", x2: "to", y: "count", fill: "var(--bars)", insetRight: -0.25 }),
      // Thousands of levels would only fill the picture.
      ruleX(levels.length > 1024 ? [] : levels, {
        stroke: "var(--accent)",
        strokeWidth: levels.length > 64 ? 0.5 : 1.5,
      }),
      ruleY([0]),
    ],
  });
}

export function heatMap({ values, columns, limit }: Grid, width: number): Element {
  return plot({
    width,
    height: width,
    margin: 0,
    x: { axis: null },
    y: { axis: null, reverse: true },
    color: { scheme: "BuRd", domain: [-limit, limit], clamp: true },
    marks: [
      raster(values, { width: columns, height: values.length / columns, imageRendering: "pixelated" }),
      frame({ stroke: "var(--line)" }),
    ],
  });
}
