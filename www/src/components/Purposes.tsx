import type { VNode } from "preact";

import { bytes, messageOf } from "../format.js";
import { PURPOSES } from "../purposes.js";
import type { Bench } from "../state/bench.js";
import { hasCode, mayPass } from "../state/faults.js";
import type { Purpose } from "../state/purpose.js";
import { chosenScheme } from "../state/recipe.js";

export function Purposes({ bench }: { bench: Bench }): VNode {
  return (
    <div role="radiogroup" aria-labelledby="purposes">
      <h2 id="purposes">What is it for?</h2>
      <div class="purposes">
        {bench.purposes.map((purpose) => (
          <Offer key={purpose.format.name} bench={bench} purpose={purpose} />
        ))}
      </div>
    </div>
  );
}

/** One that is not possible can still be chosen, because an option may make it so. */
function Offer({ bench, purpose }: { bench: Bench; purpose: Purpose }): VNode {
  const { name } = purpose.format;
  const { value, error } = purpose.plan.value;
  const isRefused = error !== undefined && !mayPass(error);
  return (
    <label class={`purpose ${error ? "impossible" : ""}`}>
      <input
        type="radio"
        name="purpose"
        value={name}
        checked={purpose === bench.purpose}
        onChange={() => {
          bench.choose(purpose);
        }}
      />
      <strong>{PURPOSES[name].title}</strong>
      <small>{isRefused ? messageOf(error) : PURPOSES[name].detail}</small>
      <span class="size" title={value && `${value.outputBytes.toLocaleString("en")} bytes`}>
        {value ? bytes(value.outputBytes) : error ? verdict(error, bench.subject.isRemote) : "…"}{" "}
        {!error && <small>{chosenScheme(purpose.recipe) ?? "to fit"}</small>}
      </span>
    </label>
  );
}

function verdict(error: unknown, isRemote: boolean): string {
  if (!mayPass(error)) return "Not possible";
  return isRemote && !hasCode(error, "crashed") ? "Connection fault" : "Could not be read";
}
