// Derived values that take time, such as a plan.

import { type ReadonlySignal, batch, computed, effect, signal, untracked } from "@preact/signals";

/** While it is awaited, it has neither a value nor an error. */
export interface Answer<T> {
  value?: T | undefined;
  error?: unknown;
  /** The last value. It may be that of an earlier question, so whatever shows it must mark it. */
  latest?: T | undefined;
}

export interface Inquiry<Question, T> {
  /** Reads signals. There is nothing to ask while it gives nothing. */
  question: () => Question | undefined;
  find: (question: Question, signal: AbortSignal) => Promise<T>;
  /** Reads signals. While it is false the search is put off, but an answer that has come stays. */
  isWanted?: () => boolean;
}

export const isAwaited = ({ value, error }: Answer<unknown>): boolean =>
  value === undefined && error === undefined;

/** Keeps answers in step with their questions. An answer is only ever given for the question that it was found for. */
export class Asker {
  readonly #isPaused: () => boolean;
  readonly #stops: (() => void)[] = [];
  readonly #retries: (() => void)[] = [];

  constructor(isPaused: () => boolean) {
    this.#isPaused = isPaused;
  }

  ask<Question, T>({ question, find, isWanted }: Inquiry<Question, T>): ReadonlySignal<Answer<T>> {
    const current = computed(question);
    const found = signal<Answer<T> & { question?: Question }>({});
    const open = computed(() => {
      const isOpen = found.value.question !== current.value && !this.#isPaused() && (isWanted?.() ?? true);
      return isOpen ? current.value : undefined;
    });

    const search = async (question: Question, signal: AbortSignal): Promise<void> => {
      const answer = await find(question, signal).then(
        (value) => ({ value, latest: value }),
        (error: unknown) => ({ error, latest: found.peek().latest }),
      );
      if (!signal.aborted) found.value = { ...answer, question };
    };
    const stop = effect(() => {
      const question = open.value;
      if (question === undefined) return;
      const searching = new AbortController();
      void untracked(() => search(question, searching.signal));
      return () => {
        searching.abort();
      };
    });
    this.#stops.push(stop);
    this.#retries.push(() => {
      const { error, latest } = found.peek();
      if (error !== undefined) found.value = { latest };
    });
    return computed(() =>
      found.value.question === current.value ? found.value : { latest: found.value.latest },
    );
  }

  /** Asks again whatever has failed. */
  retry(): void {
    batch(() => {
      for (const retry of this.#retries) retry();
    });
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }
}
