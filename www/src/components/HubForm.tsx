import type { SourceOptions } from "fewbits";
import type { VNode } from "preact";

import { Field } from "./Field.js";

const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

export function HubForm({ onOpen }: { onOpen: (text: string, hub: SourceOptions) => void }): VNode {
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    const [text, revision, token, endpoint] = ["id", "revision", "token", "endpoint"].map(
      (name) => (data.get(name) as string).trim() || undefined,
    );
    if (text) onOpen(text, { revision, token, endpoint });
  };
  return (
    <form class="hub" onSubmit={onSubmit}>
      <div class="row">
        <input
          type="text"
          name="id"
          aria-label="Model id or address"
          placeholder="or a model id"
          required
          {...PLAIN}
        />
        <button>Open</button>
      </div>
      <details>
        <summary>Revision, token or mirror</summary>
        <Field label="Revision" help="A branch, tag or commit">
          <input type="text" name="revision" placeholder="main" {...PLAIN} />
        </Field>
        <Field label="Token" help="For a gated model; goes to the hub only">
          <input type="password" name="token" {...PLAIN} />
        </Field>
        <Field label="Mirror" help="The address of another hub">
          <input type="text" name="endpoint" placeholder="Hugging Face" {...PLAIN} />
        </Field>
      </details>
    </form>
  );
}
