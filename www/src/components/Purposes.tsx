import { type FormatInfo, type FormatName, FewbitsError, type Report } from "fewbits";
import type { VNode } from "preact";

import { bytes, messageOf } from "../format.js";
import type { Answer } from "../hooks/useAnswer.js";
import { PURPOSES, type Recipe } from "../recipe.js";

export interface Offer {
  format: FormatInfo;
  recipe: Recipe;
  plan: Answer<Report>;
}

/** One that is not possible can still be chosen, because an option may make it so. */
export function Purposes({
  offers,
  chosen,
  onChoose,
}: {
  offers: Offer[];
  chosen: FormatName;
  onChoose: (recipe: Recipe) => void;
}): VNode {
  return (
    <div role="radiogroup" aria-labelledby="purposes">
      <h2 id="purposes">What is it for?</h2>
      <div class="purposes">
        {offers.map(({ format: { name }, recipe, plan: { value, error } }) => (
          <label key={name} class={`purpose ${error ? "impossible" : ""}`}>
            <input
              type="radio"
              name="purpose"
              value={name}
              checked={name === chosen}
              onChange={() => {
                onChoose(recipe);
              }}
            />
            <strong>{PURPOSES[name].title}</strong>
            <small>{error ? reason(error) : PURPOSES[name].detail}</small>
            <span class="size" title={value && `${value.outputBytes.toLocaleString("en")} bytes`}>
              {value ? bytes(value.outputBytes) : error ? "Not possible" : "…"}{" "}
              {!error && <small>{recipe.scheme}</small>}
            </span>
          </label>
        ))}
      </div>
    </div>
  );
}

/** The cause alone. Choosing the purpose shows the file and the advice too. */
function reason(error: unknown): string {
  const file = error instanceof FewbitsError ? error.file : undefined;
  const [cause = ""] = messageOf(error)
    .replace(file ? `${file}: ` : "", "")
    .split("; ");
  return cause.charAt(0).toUpperCase() + cause.slice(1, 200);
}
