import { dot, plot, text, vector } from "@observablehq/plot";
import type { SchemeName } from "fewbits";

import { bytes, decibels } from "../format.js";

export interface Point {
  scheme: SchemeName;
  size: number;
  snr: number;
}

const HEIGHT = 320;
const LINE = 13;
const LETTER = 6.5;

export function tradeoff(
  points: Point[],
  chosen: SchemeName,
  width: number,
  onChoose: (scheme: SchemeName) => void,
): Element {
  const options = {
    width,
    height: HEIGHT,
    marginBottom: 36,
    grid: true,
    x: { label: "Size", tickFormat: bytes, ticks: width / 110, insetLeft: 70, insetRight: 60 },
    y: { label: "Signal to noise, dB", inset: 24 },
  };
  const colour = ({ scheme }: Point): string => (scheme === chosen ? "var(--accent)" : "var(--muted)");
  const dots = dot(points, {
    x: "size",
    y: "snr",
    r: 4.5,
    fill: colour,
    stroke: "var(--card)",
    title: ({ scheme, size, snr }: Point) => `${scheme}: ${bytes(size)}, ${decibels(snr)}`,
  });
  const bare = plot({ ...options, marks: [dots] });
  const [x, y] = [bare.scale("x"), bare.scale("y")];
  const pixels = points.map((point) => ({
    point,
    x: Number(x?.apply(point.size)),
    y: Number(y?.apply(point.snr)),
  }));
  const places = place(pixels.sort((a, b) => b.x - a.x));
  const labels = places.map(({ point, dx, dy }) =>
    text([point], {
      x: "size",
      y: "snr",
      text: "scheme",
      dx,
      dy,
      textAnchor: dx < 0 ? "end" : "start",
      fill: colour,
      fontWeight: point.scheme === chosen ? 700 : 400,
    }),
  );
  const leaders = places
    .filter(({ dy }) => dy !== 0)
    .map(({ point, dx, dy }) => {
      const [length, rotate] = [Math.hypot(dx, dy) - 2, (Math.atan2(dx, -dy) * 180) / Math.PI];
      return vector([point], {
        x: "size",
        y: "snr",
        length,
        rotate,
        anchor: "start",
        shape: "spike",
        r: 0,
        stroke: "var(--muted)",
        strokeWidth: 0.6,
      });
    });
  const ring = dot(
    points.filter(({ scheme }) => scheme === chosen),
    { x: "size", y: "snr", r: 7, stroke: "var(--accent)" },
  );
  const picture = plot({ ...options, marks: [...leaders, dots, ring, ...labels] });
  picture.addEventListener("click", ({ target }) => {
    const name = (target as Element).closest("circle, text")?.textContent.split(":")[0];
    const point = points.find(({ scheme }) => scheme === name);
    if (point) onChoose(point.scheme);
  });
  return picture;
}

/** Gives each label the nearest place, right or left of its point, that no point and no earlier label has taken. */
function place(pixels: { point: Point; x: number; y: number }[]): { point: Point; dx: number; dy: number }[] {
  const taken = pixels.map(({ x, y }) => ({ left: x - 5, right: x + 5, y, reach: 9 }));
  const offsets = [0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2].flatMap((lines) =>
    [10, -10].map((dx) => ({ dx, dy: lines * LINE })),
  );
  return pixels.map(({ point, x, y }) => {
    const boxAt = ({ dx, dy }: { dx: number; dy: number }): (typeof taken)[number] => {
      const ends = [x + dx, x + dx + Math.sign(dx) * LETTER * point.scheme.length];
      return { left: Math.min(...ends), right: Math.max(...ends), y: y + dy, reach: LINE - 1 };
    };
    const isFree = (box: (typeof taken)[number]): boolean =>
      taken.every(
        (other) =>
          box.right < other.left || box.left > other.right || Math.abs(box.y - other.y) >= other.reach,
      );
    const offset = offsets.find((offset) => isFree(boxAt(offset))) ?? { dx: 10, dy: 0 };
    taken.push(boxAt(offset));
    return { point, ...offset };
  });
}
