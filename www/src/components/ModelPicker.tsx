import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { type Choose, builtInSample, fromDrop, fromFiles, fromText } from "../model.js";
import { HubForm } from "./HubForm.js";

const EXAMPLES = [
  "HuggingFaceTB/SmolLM2-135M-Instruct",
  "openai-community/gpt2",
  "sentence-transformers/all-MiniLM-L6-v2",
];

type OnChoose = (choose: Choose) => void;

export function ModelPicker({
  disabled,
  compact,
  onChoose,
}: {
  disabled: boolean;
  compact: boolean;
  onChoose: OnChoose;
}): VNode {
  const isOver = useDrop(disabled ? undefined : onChoose);
  return (
    <fieldset
      class={`picker ${compact ? "compact" : ""} ${isOver ? "over" : ""}`}
      disabled={disabled}
      aria-label="Model"
    >
      {!compact && <p class="invitation">Drop a model’s folder, or a .safetensors or .gguf file</p>}
      <div class="row">
        <FileButton id="files" onChoose={onChoose}>
          Choose files
        </FileButton>
        <FileButton id="folder" onChoose={onChoose}>
          Choose a folder
        </FileButton>
        <button
          type="button"
          id="sample"
          onClick={() => {
            onChoose(() => builtInSample());
          }}
        >
          Quantize the sample
        </button>
      </div>
      <HubForm
        onOpen={(text, hub) => {
          onChoose((engine) => fromText(engine, text, hub));
        }}
      />
      <p class="row examples">
        From Hugging Face:
        {EXAMPLES.map((id) => (
          <button
            type="button"
            class="link"
            onClick={() => {
              onChoose((engine) => fromText(engine, id));
            }}
          >
            {id.split("/")[1]}
          </button>
        ))}
      </p>
    </fieldset>
  );
}

function FileButton({
  id,
  onChoose,
  children,
}: {
  id: "files" | "folder";
  onChoose: OnChoose;
  children: string;
}): VNode {
  const input = useRef<HTMLInputElement>(null);
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const files = [...(currentTarget.files ?? [])];
    // So that choosing the same file again is a change.
    currentTarget.value = "";
    if (files.length > 0) onChoose(() => fromFiles(files));
  };
  return (
    <>
      <button type="button" onClick={() => input.current?.click()}>
        {children}
      </button>
      <input
        ref={input}
        id={id}
        type="file"
        hidden
        onChange={onChange}
        {...(id === "files" ? { multiple: true } : { webkitdirectory: true })}
      />
    </>
  );
}

/** The whole page takes a drop. Returns whether files are being held over it. */
function useDrop(onChoose: OnChoose | undefined): boolean {
  const [isOver, setOver] = useState(false);
  const latest = useRef(onChoose);
  latest.current = onChoose;
  useEffect(() => {
    document.ondragover = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(Boolean(latest.current));
    };
    document.ondragleave = () => {
      setOver(false);
    };
    document.ondrop = (event) => {
      const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
      if (items.length === 0) return;
      event.preventDefault();
      setOver(false);
      // The items can only be read during this event.
      const chosen = latest.current && fromDrop(items);
      if (chosen) latest.current?.(() => chosen);
    };
  }, []);
  return isOver;
}
