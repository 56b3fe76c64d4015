import type { Wait } from "fewbits";
import type { ComponentChildren, VNode } from "preact";

import { counted, messageOf } from "../format.js";

export function Problem({ error }: { error: unknown }): VNode | null {
  return error === undefined ? null : (
    <p class="notice problem" role="alert">
      {messageOf(error)}
    </p>
  );
}

export function Warnings({ warnings }: { warnings: string[] }): VNode | null {
  if (warnings.length === 0) return null;
  return (
    <ul class="notice warnings" aria-label="Warnings">
      {warnings.slice(0, 20).map((warning) => (
        <li>{warning}</li>
      ))}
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
