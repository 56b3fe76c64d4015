import type { ComponentChildren, VNode } from "preact";

export function Field({
  label,
  help,
  children,
}: {
  label: string;
  help: string;
  children: ComponentChildren;
}): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
      <small>{help}</small>
    </label>
  );
}
