import { type Markish, dot, plot, text, vector } from "@observablehq/plot";
import type { SchemeName } from "fewbits";

import { describePoint } from "../basis.js";
import { bytes } from "../format.js";
import type { Point } from "../state/points.js";
import { type Placed, layOut } from "./layout.js";

const HEIGHT = 320;
/** What the other axis and the outermost labels take of the width. */
const MARGINS = 170;
const AXES = { x: "size", y: "snr" } as const;

export function tradeoff(
  points: Point[],
  chosen: SchemeName | undefined,
  width: number,
  onChoose: (point: Point) => void,
): Element {
  const options = {
    width,
    height: HEIGHT,
    marginBottom: 36,
    grid: true,
    x: {
      label: "Size",
      tickFormat: bytes,
      ticks: Math.max(2, (width - MARGINS) / 100),
      insetLeft: 70,
      insetRight: 60,
    },
    y: { label: "Signal to noise, dB", inset: 24 },
  };
  const bare = plot({ ...options, marks: [dot(points, AXES)] });
  const [x, y] = [bare.scale("x"), bare.scale("y")];
  const placed = layOut(
    points.map((point) => ({ point, x: Number(x?.apply(point.size)), y: Number(y?.apply(point.snr)) })),
  );
  const marks = [
    ...placed.filter(({ dy }) => dy !== 0).map(leader),
    ...placed.map((each) => labelledDot(each, each.point.scheme === chosen)),
  ];
  const picture = plot({ ...options, marks });
  picture.addEventListener("click", ({ target }) => {
    const name = (target as Element).closest("circle, path, text")?.textContent.split(":")[0];
    const point = points.find(({ scheme }) => scheme === name);
    if (point) onChoose(point);
  });
  return picture;
}

/** Only what has been measured is filled. A bound points to where the truth lies. */
function labelledDot({ point, shift, dx, dy }: Placed, isChosen: boolean): Markish {
  const colour = isChosen ? "var(--accent)" : "var(--muted)";
  const isBound = point.basis === "bound";
  return [
    dot([point], {
      ...AXES,
      dx: shift,
      r: 4,
      symbol: isBound ? "triangle" : "circle",
      rotate: isBound ? 180 : 0,
      fill: point.basis === "measured" ? colour : "var(--card)",
      stroke: colour,
      strokeWidth: isChosen ? 2.5 : 1.5,
      strokeDasharray: point.basis === "rough" ? "2 2" : undefined,
      title: describePoint,
    }),
    text([point], {
      ...AXES,
      text: "scheme",
      dx: shift + dx,
      dy,
      textAnchor: dx < 0 ? "end" : "start",
      fill: colour,
      fontWeight: isChosen ? 700 : 400,
    }),
  ];
}

function leader({ point, shift, dx, dy }: Placed): Markish {
  return vector([point], {
    ...AXES,
    dx: shift,
    length: Math.hypot(dx, dy) - 2,
    rotate: (Math.atan2(dx, -dy) * 180) / Math.PI,
    anchor: "start",
    shape: "spike",
    r: 0,
    stroke: "var(--muted)",
    strokeWidth: 0.6,
  });
}
