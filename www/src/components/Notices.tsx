import type { Wait } from "fewbits";
import type { ComponentChildren, VNode } from "preact";

import { focusAround } from "../focus.js";
import { counted, messageOf } from "../format.js";
import { mayPass } from "../state/faults.js";

const MAX_WARNINGS = 20;

/** With an `asker`, a failure that may pass has a button to try again. */
export function Problem({ error, asker }: { error: unknown; asker?: { retry(): void } }): VNode | null {
  if (error === undefined) return null;
  return (
    <div class="notice problem action" role="alert">
      <p>{messageOf(error)}</p>
      {asker && mayPass(error) && (
        <button
          type="button"
          onClick={({ currentTarget }) => {
            focusAround(currentTarget);
            asker.retry();
          }}
        >
          Try again
        </button>
      )}
    </div>
  );
}

export function Note({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="notice note" role="status">
      {children}
    </p>
  );
}

export function Warnings({ warnings }: { warnings: string[] }): VNode | null {
  if (warnings.length === 0) return null;
  return (
    <ul class="notice warnings" aria-label="Warnings">
      {warnings.slice(0, MAX_WARNINGS).map((warning) => (
        <li>{warning}</li>
      ))}
      {warnings.length > MAX_WARNINGS && <li>and {warnings.length - MAX_WARNINGS} more</li>}
    </ul>
  );
}

export function Waiting({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="waiting" role="status">
      {children}
    </p>
  );
}

export function Delay({ wait }: { wait: Wait | undefined }): VNode | null {
  return wait === undefined ? null : (
    <p class="notice delay" role="status">
      Waiting {counted(Math.ceil(wait.seconds), "second")} to try again. {wait.reason}
    </p>
  );
}

export function Figures({ figures }: { figures: Record<string, string | null | undefined> }): VNode {
  const known = Object.entries(figures).filter(([, value]) => value);
  return (
    <dl class="figures">
      {known.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
