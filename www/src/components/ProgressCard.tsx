import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

import { bytes, duration, percent } from "../format.js";
import type { Job, Running } from "../state/job.js";
import type { Subject } from "../state/subject.js";
import { Delay, Figures, Note } from "./Notices.js";

/** Progress comes many times a second, so after this long the job is held up. */
const SILENCE_MS = 4000;

export function ProgressCard({ job, subject }: { job: Job; subject: Subject }): VNode {
  const { running } = job;
  const { progress, seconds = 0, isMakingRoom } = running ?? {};
  const { done = 0, total = 1, tensor, activity, waiting } = progress ?? {};
  // One step of running a large model can take longer.
  const runsModel = activity !== undefined;
  const isSilent = useSilence(running) && !waiting && !isMakingRoom && !runsModel;
  const speed = !waiting && !isSilent && seconds > 0.3 && done / seconds;
  const figures = {
    Done: percent(done, total),
    ...(runsModel ? {} : { Speed: speed ? `${bytes(speed)}/s` : "…" }),
    "Time left": speed ? duration(Math.ceil((total - done) / speed)).replace(".0 ", " ") : "…",
    Threads: String(subject.engine.threads),
  };
  return (
    <section class="card" id="running" aria-label="Progress">
      <progress
        aria-label={runsModel ? "Running the model" : "Quantizing"}
        max={Math.max(total, 1)}
        value={done}
      />
      <Figures figures={figures} />
      <Delay wait={waiting} />
      {isMakingRoom && (
        <Note>Storage is full. Waiting for earlier downloads to end, so that their files can make room.</Note>
      )}
      {isSilent && <Note>Waiting for {subject.isRemote && done < total ? "the server" : "the disk"}.</Note>}
      <div class="action">
        <p class="activity">{activity ?? tensor}</p>
        <button
          type="button"
          id="cancel"
          onClick={() => {
            job.cancel();
          }}
        >
          Cancel
        </button>
      </div>
    </section>
  );
}

function useSilence(running: Running | undefined): boolean {
  const [silentSince, setSilentSince] = useState<Running>();
  useEffect(() => {
    const timer = setTimeout(setSilentSince, SILENCE_MS, running);
    return () => {
      clearTimeout(timer);
    };
  }, [running]);
  return silentSince === running;
}
