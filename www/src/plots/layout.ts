// Keeps the chart's dots and labels off each other. All lengths are in pixels.

import type { Point } from "../state/points.js";

const DOT = 11;
const LINE = 13;
const LETTER = 6.5;

interface Spot {
  point: Point;
  x: number;
  y: number;
}

export interface Placed {
  point: Point;
  /** How far the dot is to the right of its true place. */
  shift: number;
  /** From the dot to its label. */
  dx: number;
  dy: number;
}

interface Box {
  left: number;
  right: number;
  y: number;
  reach: number;
}

/** Right or left of the dot, the nearest first. */
const OFFSETS = [0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2, 2.5, -2.5, 3, -3].flatMap((lines) =>
  [10, -10].map((dx) => ({ dx, dy: lines * LINE })),
);

export function layOut(spots: Spot[]): Placed[] {
  const dots = spread(spots).toSorted((a, b) => b.x - a.x);
  const taken: Box[] = dots.map(({ x, y }) => ({ left: x - 5, right: x + 5, y, reach: 9 }));
  const isFree = (box: Box): boolean =>
    taken.every(
      (other) => box.right < other.left || box.left > other.right || Math.abs(box.y - other.y) >= other.reach,
    );
  return dots.map(({ point, x, y, shift }) => {
    const boxAt = ({ dx, dy }: { dx: number; dy: number }): Box => {
      const ends = [x + dx, x + dx + Math.sign(dx) * LETTER * point.scheme.length];
      return { left: Math.min(...ends), right: Math.max(...ends), y: y + dy, reach: LINE - 1 };
    };
    const offset = OFFSETS.find((offset) => isFree(boxAt(offset))) ?? { dx: 10, dy: 0 };
    taken.push(boxAt(offset));
    return { point, shift, ...offset };
  });
}

/** Moves a dot to the right until it is clear of those of smaller files. */
function spread(spots: Spot[]): (Spot & { shift: number })[] {
  const dots: (Spot & { shift: number })[] = [];
  for (const { point, x, y } of spots.toSorted((a, b) => a.x - b.x)) {
    let shift = 0;
    while (dots.some((other) => Math.hypot(x + shift - other.x, y - other.y) < DOT)) shift++;
    dots.push({ point, x: x + shift, y, shift });
  }
  return dots;
}
