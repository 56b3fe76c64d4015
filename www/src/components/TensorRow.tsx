import type { SchemeName, TensorReport } from "fewbits";
import type { VNode } from "preact";

import { bytes, decibels } from "../format.js";
import type { Override } from "../recipe.js";

interface Props {
  tensor: TensorReport;
  schemes: SchemeName[];
  override: Override | undefined;
  isMeasured: boolean;
  isPicked: boolean;
  onPick: (tensor: string) => void;
  onOverride: (tensor: string, override: Override | undefined) => void;
}

export function TensorRow({
  tensor,
  schemes,
  override,
  isMeasured,
  isPicked,
  onPick,
  onOverride,
}: Props): VNode {
  const { name, shape, scheme, kept, fallback, outputBytes, bitsPerWeight, error } = tensor;
  return (
    <tr class={isPicked ? "picked" : undefined}>
      <td>
        {scheme ? (
          <button
            type="button"
            class="link"
            aria-pressed={isPicked}
            onClick={() => {
              onPick(name);
            }}
          >
            {name}
          </button>
        ) : (
          name
        )}
      </td>
      <td>{shape.join(" × ")}</td>
      <td title={fallback ?? undefined}>
        {scheme} <small>{scheme ? fallback && "fallback" : `kept: ${kept ?? ""}`}</small>
      </td>
      <td>{bytes(outputBytes)}</td>
      <td>{bitsPerWeight.toFixed(2)}</td>
      {isMeasured && <td>{error && decibels(error.snrDb)}</td>}
      <td>
        {(scheme ?? override) && (
          <select
            aria-label={`Override for ${name}`}
            value={override ?? ""}
            onChange={({ currentTarget: { value } }) => {
              onOverride(name, value ? (value as Override) : undefined);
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
