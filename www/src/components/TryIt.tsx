import type { VNode } from "preact";

import { useModule } from "../hooks/useModule.js";
import { type RunnerModule, useReply } from "../hooks/useReply.js";
import { Note, Problem, Waiting } from "./Notices.js";

export function TryIt({ file, threads }: { file: File; threads: number }): VNode {
  const { value: llama, error } = useModule(() => import("../runner.js"));
  const obstacle = error ? "The code that runs a model did not load." : llama?.whyCannotRun();
  return (
    <div class="try">
      <h3>
        Try it <small>with llama.cpp, in this page</small>
      </h3>
      {obstacle && <Note>{obstacle}</Note>}
      {llama && !obstacle && <Prompt llama={llama} file={file} threads={threads} />}
    </div>
  );
}

function Prompt({ llama, file, threads }: { llama: RunnerModule; file: File; threads: number }): VNode {
  const { reply, ask, stop } = useReply(llama, file, threads);
  const { isBusy = false, text, isCut, error } = reply;
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    if (isBusy) stop();
    else void ask(new FormData(event.currentTarget as HTMLFormElement).get("prompt") as string);
  };
  return (
    <>
      <form class="row" onSubmit={onSubmit}>
        <input
          type="text"
          name="prompt"
          aria-label="Prompt"
          defaultValue="What is the capital of France?"
          required
        />
        <button>{isBusy ? "Stop" : "Ask"}</button>
      </form>
      {isBusy && !text && <Waiting>Running the model…</Waiting>}
      <output id="answer" aria-label="Answer" aria-busy={isBusy} hidden={!text}>
        {text}
      </output>
      {isCut && (
        <Note>
          The answer is cut off. This page stops after {llama.MAX_TOKENS} tokens, or when prompt and answer
          have {llama.CONTEXT_TOKENS} together.
        </Note>
      )}
      <Problem error={error} />
    </>
  );
}
