import type { SchemeName, TensorReport } from "fewbits";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";

import { counted } from "../format.js";
import type { Override } from "../recipe.js";
import { TensorRow } from "./TensorRow.js";

/** Laying out every row of a large model would stall the page. */
const PAGE = 100;

const COLUMNS = {
  Tensor: ({ name }) => name,
  Shape: ({ shape }) => shape.reduce((count, extent) => count * extent, 1),
  Scheme: ({ scheme }) => scheme ?? "",
  Size: ({ outputBytes }) => outputBytes,
  Bits: ({ bitsPerWeight }) => bitsPerWeight,
  SNR: ({ error }) => error?.snrDb ?? Number.MAX_VALUE,
} satisfies Record<string, (tensor: TensorReport) => string | number>;

type Column = keyof typeof COLUMNS;

const collator = new Intl.Collator("en", { numeric: true });

interface Props {
  tensors: TensorReport[];
  schemes: SchemeName[];
  overrides: ReadonlyMap<string, Override>;
  picked: string | undefined;
  onPick: (tensor: string) => void;
  onOverride: (tensor: string, override: Override | undefined) => void;
}

export function TensorTable({ tensors, schemes, overrides, picked, onPick, onOverride }: Props): VNode {
  const [{ column, sign }, setOrder] = useState<{ column: Column; sign: number }>({
    column: "Tensor",
    sign: 1,
  });
  const [[filter, limit], setView] = useState(["", PAGE]);
  const rows = useMemo(() => {
    const compare = (first: TensorReport, second: TensorReport): number => {
      const [a, b] = [COLUMNS[column](first), COLUMNS[column](second)];
      return (
        sign *
        (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b)))
      );
    };
    return tensors
      .filter(({ name }) => name.toLowerCase().includes(filter.trim().toLowerCase()))
      .sort(compare);
  }, [tensors, filter, column, sign]);
  const isMeasured = tensors.some(({ error }) => error);
  return (
    <section class="card" aria-labelledby="tensors-title">
      <div class="action">
        <h2 id="tensors-title">
          {rows.length < tensors.length && `${rows.length} of `}
          {counted(tensors.length, "tensor")}
        </h2>
        <input
          type="search"
          aria-label="Filter tensors"
          placeholder="Filter by name"
          onInput={({ currentTarget }) => {
            setView([currentTarget.value, PAGE]);
          }}
        />
      </div>
      <div class="scroll" tabIndex={0} role="group" aria-label="Table of tensors">
        <table>
          <thead>
            <tr>
              {(Object.keys(COLUMNS) as Column[])
                .filter((title) => title !== "SNR" || isMeasured)
                .map((title) => (
                  <th
                    key={title}
                    aria-sort={title === column ? (sign > 0 ? "ascending" : "descending") : undefined}
                  >
                    <button
                      type="button"
                      class="link"
                      onClick={() => {
                        setOrder({ column: title, sign: title === column ? -sign : 1 });
                      }}
                    >
                      {title}
                    </button>
                  </th>
                ))}
              <th>Override</th>
            </tr>
          </thead>
          <tbody id="tensors">
            {rows.slice(0, limit).map((tensor) => (
              <TensorRow
                key={tensor.name}
                {...{ tensor, schemes, isMeasured, onPick, onOverride }}
                override={overrides.get(tensor.name)}
                isPicked={tensor.name === picked}
              />
            ))}
          </tbody>
        </table>
        {rows.length > limit && (
          <button
            type="button"
            class="link more"
            onClick={() => {
              setView([filter, limit + 2 * PAGE]);
            }}
          >
            Show more of the other {rows.length - limit}
          </button>
        )}
      </div>
    </section>
  );
}
