import type { VNode } from "preact";
import { useRef } from "preact/hooks";

import { useDrop } from "../hooks/useDrop.js";
import { type Choose, LINKS_ADVICE, builtInSample, fromFiles } from "../model.js";
import type { Store } from "../state/store.js";
import { HubForm } from "./HubForm.js";
import { Note } from "./Notices.js";

const EXAMPLES = [
  "HuggingFaceTB/SmolLM2-135M-Instruct",
  "openai-community/gpt2",
  "sentence-transformers/all-MiniLM-L6-v2",
];

export function ModelPicker({ store }: { store: Store }): VNode {
  const disabled = !store.engine.value || store.job.isRunning.value;
  const compact = Boolean(store.opening ?? store.bench);
  const open = (choose: Choose): void => void store.open(choose);
  const isOver = useDrop(disabled ? undefined : open);
  return (
    <>
      <fieldset
        class={`picker ${compact ? "compact" : ""} ${isOver ? "over" : ""}`}
        disabled={disabled}
        aria-label="Model"
      >
        {!compact && <p class="invitation">Drop a model’s folder, or a .safetensors or .gguf file</p>}
        <div class="row">
          <FileButton id="files" store={store}>
            Choose files
          </FileButton>
          <FileButton id="folder" store={store}>
            Choose a folder
          </FileButton>
          <button
            type="button"
            id="sample"
            onClick={() => {
              open(builtInSample);
            }}
          >
            Quantize the sample
          </button>
        </div>
        <HubForm store={store} />
        <p class="row examples">
          From Hugging Face:
          {EXAMPLES.map((id) => (
            <button
              type="button"
              class="link"
              onClick={() => {
                store.openExample(id);
              }}
            >
              {id.split("/")[1]}
            </button>
          ))}
        </p>
      </fieldset>
      {store.gotNoFiles && <Note>No files arrived. If you chose a folder: {LINKS_ADVICE}.</Note>}
    </>
  );
}

function FileButton({
  id,
  store,
  children,
}: {
  id: "files" | "folder";
  store: Store;
  children: string;
}): VNode {
  const input = useRef<HTMLInputElement>(null);
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const files = [...(currentTarget.files ?? [])];
    // So that choosing the same file again is a change.
    currentTarget.value = "";
    if (files.length > 0) void store.open(() => fromFiles(files));
    else if (id === "folder") store.noteNoFiles();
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
        // Chromium reports a folder in which it sees no files as a dialog that was closed.
        {...(id === "files" ? { multiple: true } : { webkitdirectory: true, onCancel: onChange })}
      />
    </>
  );
}
