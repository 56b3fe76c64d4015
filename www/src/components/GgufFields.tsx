import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { Purpose } from "../state/purpose.js";
import { Field } from "./Field.js";

export function GgufFields({
  purpose,
  preTokenizers,
}: {
  purpose: Purpose;
  preTokenizers: readonly string[];
}): VNode {
  const { extras } = purpose.recipe;
  const text = (key: "name" | "preTokenizer") => ({
    spellcheck: false,
    autocapitalize: "off" as const,
    value: extras[key] ?? "",
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
      purpose.setExtras({ [key]: currentTarget.value });
    },
  });
  return (
    <>
      <ImportanceField
        file={extras.imatrix}
        onChange={(imatrix) => {
          purpose.setExtras({ imatrix });
        }}
      />
      <Field label="Model name" help="As the file records it">
        <input type="text" placeholder="its folder or id" {...text("name")} />
      </Field>
      <Field label="Pre-tokenizer" help="llama.cpp’s name for the rule that splits text">
        <input type="text" placeholder="recognized" list="pre-tokenizers" {...text("preTokenizer")} />
      </Field>
      <datalist id="pre-tokenizers">
        {preTokenizers.map((name) => (
          <option value={name} />
        ))}
      </datalist>
    </>
  );
}

function ImportanceField({
  file,
  onChange,
}: {
  file: File | undefined;
  onChange: (file?: File) => void;
}): VNode {
  const input = useRef<HTMLInputElement>(null);
  // A file input has no value to set, but it takes the files of a transfer.
  useLayoutEffect(() => {
    if (!input.current || input.current.files?.[0] === file) return;
    const transfer = new DataTransfer();
    if (file) transfer.items.add(file);
    input.current.files = transfer.files;
  }, [file]);
  return (
    <>
      <Field
        label="Importance matrix"
        help="The file that llama-imatrix wrote, to spend precision where it matters"
      >
        <input
          ref={input}
          type="file"
          id="imatrix"
          accept=".gguf"
          onChange={({ currentTarget }) => {
            onChange(currentTarget.files?.[0]);
          }}
        />
      </Field>
      {file && (
        <button
          type="button"
          class="link under-field"
          onClick={() => {
            input.current?.focus();
            onChange();
          }}
        >
          Remove the importance matrix
        </button>
      )}
    </>
  );
}
