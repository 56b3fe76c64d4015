// How far a result's answers are from those of its source.

import type { Loss } from "fewbits";
import type { VNode } from "preact";

import { type Result, canMeasure } from "../state/results.js";
import type { Store } from "../state/store.js";
import { Figures } from "./Notices.js";

interface Props {
  store: Store;
  result: Result;
}

const divergence = ({ klDivergence }: Loss): string => klDivergence.toPrecision(2);
const agreement = ({ topAgreement }: Loss): string => `${(100 * topAgreement).toFixed(1)}%`;

export function LossSection({ store, result }: Props): VNode | null {
  const { loss } = result;
  if (!loss && !canMeasure(result)) return null;
  return (
    <div id="loss">
      <h3>
        What it has lost{" "}
        <small>both models read a text, and their guesses for each next token are compared</small>
      </h3>
      {loss ? <Explained loss={loss} /> : <MeasureButton store={store} result={result} />}
    </div>
  );
}

/** For the list, in which results are compared. */
export function LossLine({ store, result }: Props): VNode | null {
  const { loss } = result;
  if (!loss) return canMeasure(result) ? <MeasureButton store={store} result={result} isLink /> : null;
  return (
    <small class="loss">
      KL divergence <strong>{divergence(loss)}</strong>, same top token <strong>{agreement(loss)}</strong>
    </small>
  );
}

function Explained({ loss }: { loss: Loss }): VNode {
  const figures = {
    "KL divergence": divergence(loss),
    "Same top token": agreement(loss),
    Perplexity: loss.perplexity.toFixed(2),
    "That of the source": loss.sourcePerplexity.toFixed(2),
  };
  return (
    <>
      <Figures figures={figures} />
      <p>{loss.verdict}</p>
      <small>
        The divergence is 0 for the same guesses; compare files by it. Perplexity is among how many tokens a
        model is in doubt, in effect. Measured on {loss.scoredTokens.toLocaleString("en")} guesses in a text
        that calibration never uses.
      </small>
    </>
  );
}

function MeasureButton({ store, result, isLink = false }: Props & { isLink?: boolean }): VNode {
  return (
    <button
      type="button"
      class={isLink ? "link" : undefined}
      aria-label={`Measure the loss of ${result.outcome.output}`}
      disabled={store.job.isRunning.value}
      onClick={() => void store.job.measure(result)}
    >
      Measure the loss
    </button>
  );
}
