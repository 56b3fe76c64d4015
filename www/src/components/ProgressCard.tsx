import type { VNode } from "preact";

import { bytes, duration, percent } from "../format.js";
import { useFocus } from "../hooks/useFocus.js";
import type { Running } from "../hooks/useJob.js";
import { Delay, Figures } from "./Notices.js";

export function ProgressCard({
  progress,
  seconds,
  threads,
  onCancel,
}: Running & { threads: number; onCancel: () => void }): VNode {
  const { done, total, tensor, waiting } = progress;
  const speed = !waiting && seconds > 0.3 && done / seconds;
  const figures = {
    Done: percent(done, total),
    Speed: speed ? `${bytes(speed)}/s` : "…",
    "Time left": speed ? duration(Math.ceil((total - done) / speed)).replace(".0 ", " ") : "…",
    Threads: String(threads),
  };
  return (
    <section class="card" id="running" aria-label="Progress">
      <progress aria-label="Quantizing" max={Math.max(total, 1)} value={done} />
      <Figures figures={figures} />
      <Delay wait={waiting} />
      <div class="action">
        <p class="activity">{tensor}</p>
        <button type="button" id="cancel" ref={useFocus<HTMLButtonElement>()} onClick={onCancel}>
          Cancel
        </button>
      </div>
    </section>
  );
}
