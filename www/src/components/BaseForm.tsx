import type { VNode } from "preact";

import { type Chosen, fromFiles } from "../model.js";
import type { Store } from "../state/store.js";
import { FileButton } from "./FileButton.js";

/** Says what an adapter is merged into, and takes another base. */
export function BaseForm({ store, adapter }: { store: Store; adapter: Chosen }): VNode {
  const named = store.opening ? undefined : (adapter.base?.name ?? store.bench?.inspection.adapter?.base);
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    store.typeBase((new FormData(event.currentTarget as HTMLFormElement).get("base") as string).trim());
  };
  return (
    <fieldset class="card" disabled={store.job.isRunning.value} aria-labelledby="base-title">
      <h2 id="base-title">
        {named ? `A LoRA adapter, merged into ${named}` : "Which model was it trained on?"}
      </h2>
      <form class="row base" onSubmit={onSubmit}>
        <FileButton
          id="base-folder"
          isForFolder
          onFiles={(files) => {
            store.chooseBase(() => fromFiles(files));
          }}
          onNone={() => {
            store.noteNoFiles();
          }}
        >
          {named ? "Choose another base" : "Choose its folder"}
        </FileButton>
        <input
          type="text"
          name="base"
          aria-label="Id of the base"
          placeholder="or its id"
          autocapitalize="off"
          spellcheck={false}
          required
        />
        <button>Use</button>
      </form>
    </fieldset>
  );
}
