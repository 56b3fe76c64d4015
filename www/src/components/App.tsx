import type { Engine, Progress, Wait } from "fewbits";
import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { counted } from "../format.js";
import { useAnswer } from "../hooks/useAnswer.js";
import type { Choose } from "../model.js";
import { ModelPicker } from "./ModelPicker.js";
import { Delay, Problem, Waiting } from "./Notices.js";
import { Workbench } from "./Workbench.js";

export function App({ starting }: { starting: Promise<Engine> }): VNode {
  const { value: engine, error: engineError } = useAnswer(() => starting, []);
  const [choose, setChoose] = useState<Choose>();
  const [busy, setBusy] = useState(false);
  const [wait, setWait] = useState<Wait>();
  const onProgress = ({ waiting }: Progress): void => {
    setWait(waiting);
  };
  const model = useAnswer(
    (signal) => {
      if (!engine || !choose) return undefined;
      return Promise.resolve(engine)
        .then(choose)
        .then(async (choice) => {
          const chosen = { ...choice, hub: { ...choice.hub, onProgress } };
          return { chosen, inspection: await engine.inspect(chosen.source, { ...chosen.hub, signal }) };
        });
    },
    [engine, choose],
  );
  return (
    <>
      <main>
        <ModelPicker
          disabled={!engine || busy}
          compact={Boolean(choose)}
          onChoose={(next) => {
            setChoose(() => next);
          }}
        />
        <Delay wait={wait} />
        <Problem error={engineError ?? model.error} />
        {choose && !model.value && !model.error && <Waiting>Reading the model’s headers…</Waiting>}
        {engine && model.value && <Workbench engine={engine} {...model.value} onBusy={setBusy} />}
      </main>
      <footer>
        <p id="engine">{engine ? describe(engine) : engineError ? "" : "Starting…"}</p>
        <p>The sample is one attention layer of SmolLM2-135M-Instruct, by Hugging Face, under Apache-2.0.</p>
      </footer>
    </>
  );
}

function describe({ backend, threads, fallback }: Engine): string {
  return `WebAssembly ${backend}, ${counted(threads, "thread")}${fallback ? `, because ${fallback}` : ""}.`;
}
