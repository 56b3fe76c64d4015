import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { messageOf } from "../format.js";
import type { Runner } from "../runner.js";
import { Problem, Waiting } from "./Notices.js";

export function TryIt({ file, threads }: { file: File; threads: number }): VNode {
  const runner = useRef<Runner>(undefined);
  const asking = useRef<AbortController>(undefined);
  const [{ busy, text = "", error }, setState] = useState<{ busy?: boolean; text?: string; error?: unknown }>(
    {},
  );
  const end = (): void => {
    runner.current?.close();
    runner.current = undefined;
  };
  useEffect(
    () => () => {
      asking.current?.abort();
      end();
    },
    [],
  );

  const ask = async (prompt: string): Promise<void> => {
    const { signal } = (asking.current = new AbortController());
    let answer = "";
    setState({ busy: true });
    try {
      const { Runner } = await import("../runner.js");
      signal.throwIfAborted();
      const model = (runner.current ??= new Runner(file, threads));
      await model.loaded;
      signal.throwIfAborted();
      for await (const piece of model.answer(prompt, signal))
        setState({ busy: true, text: (answer += piece) });
      setState({ text: answer });
    } catch (error) {
      if (!signal.aborted) end();
      setState({
        text: answer,
        error: signal.aborted ? undefined : new Error(`The model did not run here: ${messageOf(error)}`),
      });
    }
  };
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    if (busy) asking.current?.abort();
    else void ask(new FormData(event.currentTarget as HTMLFormElement).get("prompt") as string);
  };
  return (
    <form class="try" onSubmit={onSubmit}>
      <h3>
        Try it <small>with llama.cpp, in this page</small>
      </h3>
      <div class="row">
        <input
          type="text"
          name="prompt"
          aria-label="Prompt"
          defaultValue="What is the capital of France?"
          required
        />
        <button>{busy ? "Stop" : "Ask"}</button>
      </div>
      {busy && !text && <Waiting>Running the model…</Waiting>}
      <output id="answer" aria-label="Answer" aria-busy={busy ?? false} hidden={!text}>
        {text}
      </output>
      <Problem error={error} />
    </form>
  );
}
