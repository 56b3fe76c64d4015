import type { VNode } from "preact";

import { useModule } from "../hooks/useModule.js";
import { useReply } from "../hooks/useReply.js";
import type * as runner from "../runner.js";
import { Note, Problem, Waiting } from "./Notices.js";

interface Model {
  files: readonly File[];
  threads: number;
}

interface FormProps extends Model {
  llama: typeof runner;
}

export function TryIt({ isEmbedder, ...model }: Model & { isEmbedder: boolean }): VNode {
  const Form = isEmbedder ? Sentences : Prompt;
  const { value: llama, error } = useModule(() => import("../runner.js"));
  const obstacle = error ? "The code that runs a model did not load." : llama?.whyCannotRun();
  return (
    <div class="try">
      <h3>
        Try it <small>with llama.cpp, in this page</small>
      </h3>
      {obstacle && <Note>{obstacle}</Note>}
      {llama && !obstacle && <Form llama={llama} {...model} />}
    </div>
  );
}

function Prompt({ llama, files, threads }: FormProps): VNode {
  const { reply, ask, stop } = useReply(() => new llama.Writer(files, threads));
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

function Sentences({ llama, files, threads }: FormProps): VNode {
  const { reply, ask } = useReply(() => new llama.Embedder(files, threads));
  const { isBusy = false, text, error } = reply;
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    if (!isBusy) void ask([fields.get("first") as string, fields.get("second") as string]);
  };
  return (
    <>
      <form class="row sentences" onSubmit={onSubmit}>
        <input
          type="text"
          name="first"
          aria-label="First sentence"
          defaultValue="A man is playing a guitar."
          required
        />
        <input
          type="text"
          name="second"
          aria-label="Second sentence"
          defaultValue="Someone is making music."
          required
        />
        <button aria-disabled={isBusy}>Compare</button>
      </form>
      {isBusy && <Waiting>Running the model…</Waiting>}
      <output id="answer" aria-label="Answer" aria-busy={isBusy} hidden={!text}>
        {text}
      </output>
      <Problem error={error} />
    </>
  );
}
