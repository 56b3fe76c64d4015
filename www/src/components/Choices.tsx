import type { VNode } from "preact";

import { PURPOSES } from "../purposes.js";
import type { Bench } from "../state/bench.js";
import { mayPass } from "../state/faults.js";
import type { Planned, Purpose } from "../state/purpose.js";
import type { Store } from "../state/store.js";
import { Fitting } from "./Fitting.js";
import { Launcher } from "./Launcher.js";
import { Note, Problem, Warnings } from "./Notices.js";
import { Options } from "./Options.js";
import { Purposes } from "./Purposes.js";

export function Choices({ store, bench, purpose }: { store: Store; bench: Bench; purpose: Purpose }): VNode {
  const { format } = purpose;
  const { value: plan, error } = purpose.plan.value;
  const passedOver = bench.passedOver.value;
  const otherFault = bench.purposes.map(({ plan }) => plan.value.error).find(mayPass);
  return (
    <fieldset class="card" disabled={store.job.isRunning.value} aria-label="Output">
      <Purposes bench={bench} />
      {passedOver && (
        <Note>
          As it is, this model cannot become {PURPOSES[passedOver.format.name].noun}, so{" "}
          {PURPOSES[format.name].noun} was chosen instead.
        </Note>
      )}
      {format.name === "gguf" && (
        <Fitting purpose={purpose} canRun={(bench.inspection.gives ?? "text") === "text"} />
      )}
      <Options key={format.name} engine={bench.subject.engine} purpose={purpose} />
      <Problem error={error ?? otherFault} asker={bench} />
      <Warnings warnings={plan ? warningsOf(plan) : []} />
      <Launcher plan={plan} onStart={(output) => void store.job.start(bench, output)} />
    </fieldset>
  );
}

/** One that only a further scheme has starts with its name. */
function warningsOf({ warnings, others }: Planned): string[] {
  const isNew = (warning: string): boolean => !warnings.includes(warning);
  return [
    ...warnings,
    ...others.flatMap((other) => other.warnings.filter(isNew).map((text) => `${other.scheme}: ${text}`)),
  ];
}
