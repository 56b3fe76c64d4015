import type { VNode } from "preact";

import { useDrop } from "../hooks/useDrop.js";
import { type Choose, LINKS_ADVICE, builtInSample, fromFiles } from "../model.js";
import type { Store } from "../state/store.js";
import { FileButton } from "./FileButton.js";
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
  const openFiles = (files: File[]): void => {
    open(() => fromFiles(files));
  };
  const isOver = useDrop(disabled ? undefined : open);
  return (
    <>
      <fieldset
        class={`picker ${compact ? "compact" : ""} ${isOver ? "over" : ""}`}
        disabled={disabled}
        aria-label="Model"
      >
        {!compact && (
          <p class="invitation">
            Drop a model’s or an adapter’s folder, or a .safetensors, .gguf, .onnx or .npy file
          </p>
        )}
        <div class="row">
          <FileButton id="files" onFiles={openFiles}>
            Choose files
          </FileButton>
          <FileButton
            id="folder"
            isForFolder
            onFiles={openFiles}
            onNone={() => {
              store.noteNoFiles();
            }}
          >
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
