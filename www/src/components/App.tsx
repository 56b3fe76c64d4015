import type { Engine } from "fewbits";
import type { VNode } from "preact";

import { focusAround } from "../focus.js";
import { counted } from "../format.js";
import { useJobFocus } from "../hooks/useJobFocus.js";
import type { Store } from "../state/store.js";
import { BaseForm } from "./BaseForm.js";
import { Choices } from "./Choices.js";
import { Insights } from "./Insights.js";
import { ModelPicker } from "./ModelPicker.js";
import { ModelSummary } from "./ModelSummary.js";
import { Delay, Problem, Waiting } from "./Notices.js";
import { ProgressCard } from "./ProgressCard.js";
import { ResultCard } from "./ResultCard.js";
import { ResultList } from "./ResultList.js";

export function App({ store }: { store: Store }): VNode {
  const { job, opening, results } = store;
  const { value: engine, error: engineError } = store.engine;
  const bench = opening ? undefined : store.bench;
  const purpose = bench?.purpose;
  const isRunning = job.isRunning.value;
  const isOpening = opening && opening.error === undefined;
  const result = isOpening ? undefined : job.result.value;
  useJobFocus(isRunning);
  return (
    <>
      <main>
        <ModelPicker store={store} />
        <Delay wait={store.wait} />
        <Problem error={engineError} />
        {isOpening && <Waiting>Reading the model’s headers…</Waiting>}
        {opening && !isOpening && <Refusal store={store} />}
        {bench && <ModelSummary name={bench.subject.chosen.name} inspection={bench.inspection} />}
        {store.adapter && <BaseForm store={store} adapter={store.adapter} />}
        {bench && !purpose && <Waiting>Working out each output’s size…</Waiting>}
        {bench && purpose && <Choices store={store} bench={bench} purpose={purpose} />}
        {bench && <Problem error={job.error.value} />}
        {bench && isRunning && <ProgressCard job={job} subject={bench.subject} />}
        {engine && result && (
          <ResultCard key={result.id} store={store} result={result} threads={engine.threads} />
        )}
        {results.list.length > 0 && <ResultList store={store} />}
        {bench && purpose && (
          <div key={purpose.format.name} class="insights" inert={isRunning}>
            <Insights bench={bench} purpose={purpose} />
          </div>
        )}
      </main>
      <footer>
        <p id="engine">{engine ? describe(engine) : engineError ? "" : "Starting…"}</p>
        <p>The sample is one attention layer of SmolLM2-135M-Instruct, by Hugging Face, under Apache-2.0.</p>
      </footer>
    </>
  );
}

/** Why a model did not open, and the way back to the one before. */
function Refusal({ store }: { store: Store }): VNode {
  const earlier = store.bench?.subject.chosen.name;
  return (
    <>
      <Problem error={store.opening?.error} asker={store} />
      {earlier !== undefined && (
        <p>
          <button
            type="button"
            class="link"
            onClick={({ currentTarget }) => {
              focusAround(currentTarget);
              store.goBack();
            }}
          >
            Back to {earlier}
          </button>
        </p>
      )}
    </>
  );
}

function describe({ backend, threads, fallback }: Engine): string {
  return `WebAssembly ${backend}, ${counted(threads, "thread")}${fallback ? `, because ${fallback}` : ""}.`;
}
