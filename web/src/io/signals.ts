/** `AbortSignal.any`, which Safari lacks before 17.4. There the listeners stay until one of the signals aborts. */
export function anyOf(signals: AbortSignal[]): AbortSignal {
  if ((AbortSignal as Partial<typeof AbortSignal>).any) return AbortSignal.any(signals);
  const combined = new AbortController();
  for (const signal of signals) {
    const follow = (): void => {
      combined.abort(signal.reason);
    };
    signal.addEventListener("abort", follow, { signal: combined.signal });
    if (signal.aborted) follow();
  }
  return combined.signal;
}
