import type { VNode } from "preact";

import { BASES, describePoint, ratioOf } from "../basis.js";
import { bytes } from "../format.js";
import { isAwaited } from "../state/answer.js";
import type { Bench } from "../state/bench.js";
import type { Point } from "../state/points.js";
import type { Purpose } from "../state/purpose.js";
import { chosenScheme } from "../state/recipe.js";
import { Problem, Waiting } from "./Notices.js";
import { Picture } from "./Picture.js";

export function Tradeoff({ bench, purpose }: { bench: Bench; purpose: Purpose }): VNode {
  const trials = purpose.trials.value;
  const points = trials.error ? [] : purpose.points.value;
  const isBusy = isAwaited(trials);
  return (
    <section class="card" id="tradeoff" aria-labelledby="tradeoff-title" aria-busy={isBusy}>
      <h2 id="tradeoff-title">
        Size against error {isBusy && points.length > 0 && <small>updating…</small>}
      </h2>
      <Problem error={trials.error} asker={bench} />
      {isBusy && points.length === 0 && <Waiting>Trying each scheme on a sample…</Waiting>}
      {trials.value && points.length === 0 && <small>No scheme has an error to show on this model.</small>}
      {points.length > 0 && <Chart purpose={purpose} points={points} />}
    </section>
  );
}

function Chart({ purpose, points }: { purpose: Purpose; points: Point[] }): VNode {
  const chosen = chosenScheme(purpose.recipe);
  const choose = ({ scheme }: Point): void => {
    purpose.setScheme(scheme);
  };
  return (
    <>
      <Picture
        label={points.map(describePoint).join("; ")}
        draw={(plots, width) => plots.tradeoff(points, chosen, width, choose)}
        inputs={[points, chosen]}
      />
      <Legend points={points} />
      <ul class="points">
        {points
          .toSorted((a, b) => a.size - b.size)
          .map((point) => (
            <PointButton
              key={point.scheme}
              point={point}
              isChosen={point.scheme === chosen}
              onChoose={choose}
            />
          ))}
      </ul>
      <small>
        Up and left is better; click a scheme to choose it. Dots that would hide each other stand side by
        side. Sizes are exact, with your options and overrides. The error is that of the quantized weights,
        and does not measure the model’s answers.
        {purpose.recipe.extras.calibrate &&
          " It is without calibration, which accepts a larger one for better answers."}
      </small>
    </>
  );
}

function Legend({ points }: { points: Point[] }): VNode {
  const used = Object.entries(BASES).filter(([name]) => points.some(({ basis }) => basis === name));
  return (
    <ul class="legend">
      {used.map(([name, { meaning }]) => (
        <li key={name} class={name}>
          {meaning}
        </li>
      ))}
    </ul>
  );
}

interface PointProps {
  point: Point;
  isChosen: boolean;
  onChoose: (point: Point) => void;
}

/** A point's figures without a hover, and its place in the order of tabs. */
function PointButton({ point, isChosen, onChoose }: PointProps): VNode {
  return (
    <li>
      <button
        type="button"
        aria-pressed={isChosen}
        onClick={() => {
          onChoose(point);
        }}
      >
        <strong>{point.scheme}</strong> <span>{bytes(point.size)}</span> <span>{ratioOf(point)}</span>{" "}
        <small>{BASES[point.basis].word}</small>
      </button>
    </li>
  );
}
