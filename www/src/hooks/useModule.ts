import { useEffect, useState } from "preact/hooks";

import type { Answer } from "../state/answer.js";

/** Loads a part of the app when a component first needs it. */
export function useModule<T>(load: () => Promise<T>): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  useEffect(() => {
    load().then(
      (value) => {
        setAnswer({ value });
      },
      (error: unknown) => {
        setAnswer({ error });
      },
    );
  }, []);
  return answer;
}
