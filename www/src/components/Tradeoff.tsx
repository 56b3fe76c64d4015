import type { VNode } from "preact";
import { useMemo } from "preact/hooks";

import { bytes, decibels } from "../format.js";
import { useAnswer } from "../hooks/useAnswer.js";
import { type Recipe, withScheme } from "../recipe.js";
import type { Subject } from "./Insights.js";
import { Problem, Waiting } from "./Notices.js";
import { Picture } from "./Picture.js";

const SAMPLE = 2 ** 21;

export function Tradeoff({
  engine,
  chosen,
  format,
  recipe,
  onChange,
}: Subject & { onChange: (recipe: Recipe) => void }): VNode {
  const { imatrix, preTokenizer, requantize } = recipe.extras;
  const { value, error } = useAnswer(
    (signal) => {
      // These are not meant to make a model smaller.
      const schemes = format.schemes.filter((name) => !/^(fake|b?f(16|32)$)/.test(name));
      return engine.compare(chosen.source, {
        format: format.name,
        schemes,
        sample: SAMPLE,
        imatrix,
        preTokenizer,
        requantize,
        ...chosen.hub,
        signal,
      });
    },
    [imatrix, preTokenizer, requantize],
  );
  const points = useMemo(
    () =>
      (value ?? []).flatMap(({ scheme, outputBytes: size, error }) =>
        error?.snrDb == null ? [] : [{ scheme, size, snr: error.snrDb }],
      ),
    [value],
  );
  return (
    <section class="card" id="tradeoff" aria-labelledby="tradeoff-title">
      <h2 id="tradeoff-title">
        Size against error <small>sampled</small>
      </h2>
      <Problem error={error} />
      {!value && !error && <Waiting>Trying each scheme on a sample…</Waiting>}
      {points.length > 0 && (
        <Picture
          label={points
            .map(({ scheme, size, snr }) => `${scheme}: ${bytes(size)}, ${decibels(snr)}`)
            .join("; ")}
          draw={(plots, width) =>
            plots.tradeoff(points, recipe.scheme, width, (scheme) => {
              onChange(withScheme(recipe, scheme));
            })
          }
          inputs={[points, recipe]}
        />
      )}
      {value && (
        <small>
          {points.length > 0
            ? "Up and left is better; click a scheme to choose it. Sizes are exact, with each scheme’s defaults. The error is that of the weights, estimated from about two million of them, and does not measure the model’s answers."
            : "No scheme has an error to show on this model."}
        </small>
      )}
    </section>
  );
}
