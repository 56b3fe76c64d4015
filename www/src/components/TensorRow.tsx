import type { VNode } from "preact";

import { bytes, decibels } from "../format.js";
import type { Purpose } from "../state/purpose.js";
import type { Override } from "../state/recipe.js";
import { type Row, matches } from "../state/rows.js";

export function TensorRow({ purpose, row }: { purpose: Purpose; row: Row }): VNode {
  const { id, name, storedAs, shape, scheme, kept, fallback, outputBytes, bitsPerWeight, error } = row;
  const isPlanned = purpose.plan.value.error === undefined;
  const isPicked = isPlanned && purpose.pictured.value?.id === id;
  const override = purpose.recipe.overrides.get(id);
  const schemes = purpose.overrideSchemes;
  // Another scheme may take a matrix that this one keeps.
  const hasChoice = Boolean(scheme ?? override) || (shape.length > 1 && schemes.length > 0);
  return (
    <tr class={isPicked ? "picked" : undefined}>
      <td title={storedAs ?? undefined}>
        {scheme && isPlanned ? (
          <button
            type="button"
            class="link"
            aria-pressed={isPicked}
            onClick={() => {
              purpose.pick(id);
            }}
          >
            {name}
          </button>
        ) : (
          name
        )}
        {storedAs !== null && (id !== name || !matches(name, purpose.view.filter)) && (
          <small> as {storedAs}</small>
        )}
        {row.node && <small> in {row.node}</small>}
      </td>
      <td>{shape.join(" × ")}</td>
      <td title={isPlanned ? (fallback ?? undefined) : undefined}>
        {isPlanned && (
          <>
            {scheme} <small>{scheme ? fallback && "fallback" : `kept: ${kept ?? ""}`}</small>
          </>
        )}
      </td>
      <td>{isPlanned && bytes(outputBytes)}</td>
      <td class="bits">{isPlanned && bitsPerWeight.toFixed(2)}</td>
      {purpose.isMeasured && (
        <td>{isPlanned && (error ? decibels(error.snrDb) : scheme && <small>not measured</small>)}</td>
      )}
      <td>
        {hasChoice && (
          <select
            aria-label={`Override for ${id}`}
            value={override ?? ""}
            onChange={({ currentTarget: { value } }) => {
              purpose.setOverride(id, value ? (value as Override) : undefined);
            }}
          >
            <option value="">none</option>
            {["keep", ...schemes].map((each) => (
              <option value={each}>{each}</option>
            ))}
          </select>
        )}
      </td>
    </tr>
  );
}
