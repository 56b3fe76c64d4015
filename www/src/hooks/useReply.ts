import { useEffect, useRef, useState } from "preact/hooks";

import { messageOf } from "../format.js";
import type { Runner } from "../runner.js";

interface Reply {
  text: string;
  isBusy?: boolean;
  /** Whether the model had more to say. */
  isCut?: boolean;
  error?: Error;
}

interface Asking<Question> {
  reply: Reply;
  ask: (question: Question) => Promise<void>;
  stop: () => void;
}

/** The model is loaded for the first question, and stays for as long as the component does. */
export function useReply<Question>(load: () => Runner<Question>): Asking<Question> {
  const model = useRef<Runner<Question>>(undefined);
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

  const ask = async (question: Question): Promise<void> => {
    const { signal } = (asking.current = new AbortController());
    let text = "";
    let isCut = false;
    setReply({ text, isBusy: true });
    try {
      const running = (model.current ??= load());
      await running.loaded;
      signal.throwIfAborted();
      for await (const piece of running.answer(question, signal)) {
        text += piece.text;
        isCut ||= piece.isCut ?? false;
        setReply({ text, isBusy: true });
      }
      setReply({ text: text || "(The model gave no text.)", isCut });
    } catch (error) {
      setReply(signal.aborted ? { text } : { text, error: explained(error, model.current?.tooLong) });
      if (!signal.aborted) unload();
    }
  };
  return { reply, ask, stop };
}

function explained(error: unknown, tooLong: string | undefined): Error {
  const message = messageOf(error);
  const isTooLong = /exceeds the available context|larger than the max context|too large to process/.test(
    message,
  );
  return new Error(isTooLong ? tooLong : `The model did not run here: ${message}`);
}
