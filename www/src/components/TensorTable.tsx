import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { focusOn } from "../focus.js";
import { counted } from "../format.js";
import { isAwaited } from "../state/answer.js";
import type { Purpose } from "../state/purpose.js";
import { COLUMNS, type Column, FIRST_VIEW } from "../state/rows.js";
import { TensorRow } from "./TensorRow.js";

const MORE_ROWS = 200;

export function TensorTable({ purpose }: { purpose: Purpose }): VNode {
  const { filter, limit } = purpose.view;
  const plan = purpose.plan.value;
  const total = purpose.rows.value.length;
  const rows = purpose.rowsInView.value;
  const columns = (Object.keys(COLUMNS) as Column[]).filter((title) => title !== "SNR" || purpose.isMeasured);

  const body = useRef<HTMLTableSectionElement>(null);
  const firstAdded = useRef<number>(undefined);
  useLayoutEffect(() => {
    if (firstAdded.current !== undefined) focusOn(body.current?.rows[firstAdded.current]);
    firstAdded.current = undefined;
  }, [limit]);
  const showMore = (): void => {
    firstAdded.current = limit;
    purpose.setView({ limit: limit + MORE_ROWS });
  };

  return (
    <section class="card" aria-labelledby="tensors-title" aria-busy={isAwaited(plan)}>
      <div class="action">
        <h2 id="tensors-title">
          {rows.length < total && `${rows.length} of `}
          {counted(total, "tensor")}
          {isAwaited(plan) && <small> updating…</small>}
          {purpose.areTypesOpen.value && (
            <small> as without calibration, which will choose the types anew</small>
          )}
          {plan.error !== undefined && <small> without sizes, as there is no plan</small>}
        </h2>
        <input
          type="search"
          aria-label="Filter tensors"
          placeholder="Filter by name"
          value={filter}
          onInput={({ currentTarget }) => {
            purpose.setView({ filter: currentTarget.value, limit: FIRST_VIEW.limit });
          }}
        />
      </div>
      <div class="scroll" tabIndex={0} role="group" aria-label="Table of tensors">
        <table>
          <thead>
            <tr>
              {columns.map((title) => (
                <Heading key={title} purpose={purpose} title={title} />
              ))}
              <th>Override</th>
            </tr>
          </thead>
          <tbody id="tensors" ref={body}>
            {rows.slice(0, limit).map((row) => (
              <TensorRow key={row.id} purpose={purpose} row={row} />
            ))}
          </tbody>
        </table>
        {rows.length > limit && (
          <button type="button" class="link more" onClick={showMore}>
            Show more of the other {rows.length - limit}
          </button>
        )}
      </div>
    </section>
  );
}

function Heading({ purpose, title }: { purpose: Purpose; title: Column }): VNode {
  const { column, sign } = purpose.view;
  return (
    <th aria-sort={title === column ? (sign > 0 ? "ascending" : "descending") : undefined}>
      <button
        type="button"
        class="link"
        onClick={() => {
          purpose.setView({ column: title, sign: title === purpose.view.column ? -purpose.view.sign : 1 });
        }}
      >
        {title}
      </button>
    </th>
  );
}
