import { useLayoutEffect, useRef } from "preact/hooks";

import { focusOn } from "../focus.js";

/**
 * The focus follows a job: to its progress, and then to its result or back to the button that starts it. It is never
 * put on Cancel, which a second Enter would press.
 */
export function useJobFocus(isRunning: boolean): void {
  const wasRunning = useRef(false);
  useLayoutEffect(() => {
    if (isRunning === wasRunning.current) return;
    wasRunning.current = isRunning;
    focusOn(document.querySelector("#running, #result") ?? document.querySelector("#start"));
  }, [isRunning]);
}
