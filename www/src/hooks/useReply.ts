import { useEffect, useRef, useState } from "preact/hooks";

import { messageOf } from "../format.js";
import type * as runner from "../runner.js";

export type RunnerModule = typeof runner;

interface Reply {
  text: string;
  isBusy?: boolean;
  /** Whether the model had more to say. */
  isCut?: boolean;
  error?: Error;
}

interface Asking {
  reply: Reply;
  ask: (prompt: string) => Promise<void>;
  stop: () => void;
}

/** The model is loaded for the first prompt, and stays for as long as the component does. */
export function useReply(llama: RunnerModule, file: File, threads: number): Asking {
  const model = useRef<runner.Runner>(undefined);
  const asking = useRef<AbortController>(undefined);
  const [reply, setReply] = useState<Reply>({ text: "" });
  const stop = (): void => asking.current?.abort();
  const unload = (): void => {
    model.current?.close();
    model.current = undefined;
  };
  useEffect(
    () => () => {
      stop();
      unload();
    },
    [],
  );

  const ask = async (prompt: string): Promise<void> => {
    const { signal } = (asking.current = new AbortController());
    let text = "";
    let isCut = false;
    setReply({ text, isBusy: true });
    try {
      const running = (model.current ??= new llama.Runner(file, threads));
      await running.loaded;
      signal.throwIfAborted();
      for await (const piece of running.answer(prompt, signal)) {
        text += piece.text;
        isCut ||= piece.isCut ?? false;
        setReply({ text, isBusy: true });
      }
      setReply({ text: text || "(The model gave no text.)", isCut });
    } catch (error) {
      if (!signal.aborted) unload();
      setReply(signal.aborted ? { text } : { text, error: explained(error, llama) });
    }
  };
  return { reply, ask, stop };
}

/** For a long prompt llama.cpp advises a larger context, which the page has no setting for. */
function explained(error: unknown, { CONTEXT_TOKENS }: RunnerModule): Error {
  const message = messageOf(error);
  if (!/exceeds the available context|larger than the max context/.test(message)) {
    return new Error(`The model did not run here: ${message}`);
  }
  return new Error(
    `The prompt is too long for this page, which takes ${CONTEXT_TOKENS} tokens. ` +
      "Shorten it, or download the file and run it with llama.cpp.",
  );
}
