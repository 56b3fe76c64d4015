import { useEffect, useState } from "preact/hooks";

/** While it is awaited, it has neither a value nor an error. */
export interface Answer<T> {
  value?: T | undefined;
  error?: unknown;
  /** The last value, which can stand in until the new one has come. */
  latest?: T | undefined;
}

/** Asks again whenever an input changes, and cancels the question before, so that a slow answer never wins. */
export function useAnswer<T>(
  ask: (signal: AbortSignal) => Promise<T> | undefined,
  inputs: unknown[],
): Answer<T> {
  const [state, setState] = useState<{ inputs: unknown[]; answer: Answer<T> }>();
  useEffect(() => {
    const asking = new AbortController();
    const settle = (answer: Answer<T>): void => {
      if (!asking.signal.aborted)
        setState((before) => ({ inputs, answer: { latest: before?.answer.latest, ...answer } }));
    };
    ask(asking.signal)?.then(
      (value) => {
        settle({ value, latest: value });
      },
      (error: unknown) => {
        settle({ error });
      },
    );
    return () => {
      asking.abort();
    };
  }, inputs);
  return state?.inputs.every((input, index) => input === inputs[index])
    ? state.answer
    : { latest: state?.answer.latest };
}
