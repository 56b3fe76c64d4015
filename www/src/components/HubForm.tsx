import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { hasCode } from "../state/faults.js";
import type { HubFields, Store } from "../state/store.js";
import { Field } from "./Field.js";

const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

export function HubForm({ store }: { store: Store }): VNode {
  const details = useRef<HTMLDetailsElement>(null);
  const token = useRef<HTMLInputElement>(null);
  const error = store.opening?.error;
  useEffect(() => {
    if (!details.current || !hasCode(error, "access-denied")) return;
    details.current.open = true;
    token.current?.focus();
  }, [error]);

  const field = (name: keyof HubFields) => ({
    ...PLAIN,
    name,
    value: store.hub[name],
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
      store.setHub({ [name]: currentTarget.value });
    },
  });
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    store.openTyped();
  };
  return (
    <form class="hub" onSubmit={onSubmit}>
      <div class="row">
        <input
          type="text"
          aria-label="Model id or address"
          placeholder="or a model id"
          required
          {...field("id")}
        />
        <button>Open</button>
      </div>
      <details ref={details}>
        <summary>Revision, token or mirror</summary>
        <Field label="Revision" help="A branch, tag or commit">
          <input type="text" placeholder="main" {...field("revision")} />
        </Field>
        <Field label="Token" help="For a gated model; goes to the hub only">
          <input ref={token} type="password" {...field("token")} />
        </Field>
        <Field label="Mirror" help="The address of another hub">
          <input type="text" placeholder="Hugging Face" {...field("endpoint")} />
        </Field>
      </details>
    </form>
  );
}
