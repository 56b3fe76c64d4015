import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { Field } from "./Field.js";

interface Props {
  id: string;
  label: string;
  help: string;
  accept?: string;
  multiple?: boolean;
  files: readonly (File | undefined)[];
  onChange: (files: File[]) => void;
}

export function FileField({ label, help, files, onChange, ...attributes }: Props): VNode {
  const input = useRef<HTMLInputElement>(null);
  const given = files.filter((file) => file !== undefined);
  // A file input has no value to set, but it takes the files of a transfer.
  useLayoutEffect(() => {
    if (!input.current || input.current.files?.[0] === given[0]) return;
    const transfer = new DataTransfer();
    for (const file of given) transfer.items.add(file);
    input.current.files = transfer.files;
  }, [given[0]]);
  return (
    <>
      <Field label={label} help={help}>
        <input
          ref={input}
          type="file"
          {...attributes}
          onChange={({ currentTarget }) => {
            onChange([...(currentTarget.files ?? [])]);
          }}
        />
      </Field>
      {given.length > 0 && (
        <button
          type="button"
          class="link under-field"
          onClick={() => {
            input.current?.focus();
            onChange([]);
          }}
        >
          Remove the {label.toLowerCase()}
        </button>
      )}
    </>
  );
}
