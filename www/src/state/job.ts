// The one job that runs at a time.

import { batch, computed, signal } from "@preact/signals";
import type { Kept, Outcome, Progress } from "fewbits";

import { messageOf } from "../format.js";
import type { Bench } from "./bench.js";
import { hasCode } from "./faults.js";
import { outcomeOf } from "./purpose.js";
import type { Recipe } from "./recipe.js";
import { type Result, type Results, isStored } from "./results.js";
import type { JobControls, Place, Subject } from "./subject.js";

export interface Running {
  /** There is none before the first weights. */
  progress?: Progress;
  seconds: number;
  isMakingRoom?: boolean;
}

/** Each redraw takes time from the job, and nobody reads faster. */
const REDRAW_SECONDS = 0.2;

export class Job {
  readonly #results: Results;
  readonly #state = signal<{ running?: Running; resultId?: number | undefined; error?: unknown }>({});
  #cancelling: AbortController | undefined;
  #count = 0;

  readonly isRunning = computed(() => this.running !== undefined);
  readonly error = computed(() => this.#state.value.error);
  /** That of the last job, for as long as its file is there. */
  readonly result = computed(() =>
    this.#results.list.find(({ id, files }) => files.length > 0 && id === this.#state.value.resultId),
  );

  constructor(results: Results) {
    this.#results = results;
  }

  get running(): Running | undefined {
    return this.#state.value.running;
  }

  /** Quantizes for the bench's purpose, into `output` or else into the browser's storage. */
  async start(bench: Bench, output?: Place): Promise<void> {
    const { purpose, subject, inspection } = bench;
    if (!purpose || this.running) return;
    const { recipe } = purpose;
    const { signal } = (this.#cancelling = new AbortController());
    try {
      const { written, seconds } = await this.#runWithRoom(subject, recipe, { output, signal });
      const results: Result[] = [];
      for (const { file, parts, ...named } of written) {
        results.push({
          id: ++this.#count,
          subject,
          gives: inspection.gives,
          outcome: outcomeOf(named, recipe),
          seconds,
          siblings: written.length - 1,
          files: output ? await filesIn(output, named) : (parts ?? (file ? [file] : [])),
          isSaved: output !== undefined,
          downloaded: [],
        });
      }
      batch(() => {
        // The chosen scheme is added last, and so stands first.
        for (const result of [...results].reverse()) {
          purpose.record(result.outcome);
          this.#results.add(result);
        }
        this.#state.value = { resultId: results[0]?.id };
      });
    } catch (error) {
      this.#state.value = signal.aborted ? {} : { error: output ? error : this.#withAdvice(error) };
    }
  }

  /** Runs a result and its source on a text. The last job's result stays in view. */
  async measure(result: Result): Promise<void> {
    if (this.running) return;
    const { resultId } = this.#state.value;
    const { signal } = (this.#cancelling = new AbortController());
    const { onProgress } = this.#begin(resultId);
    try {
      const { subject, outcome, files } = result;
      this.#results.noteLoss(result, await subject.evaluate(outcome.recipe, files, { signal, onProgress }));
      this.#state.value = { resultId };
    } catch (error) {
      this.#state.value = signal.aborted ? { resultId } : { resultId, error };
    }
  }

  cancel(): void {
    this.#cancelling?.abort();
  }

  /** For when another model is opened. The result stays in the list. */
  forget(): void {
    this.#state.value = {};
  }

  /** Browsers do not tell their true quota, but the engine claims its room before it does any work. */
  async #runWithRoom(
    subject: Subject,
    recipe: Recipe,
    controls: Omit<JobControls, "onProgress">,
  ): Promise<Timed> {
    try {
      return await this.#run(subject, recipe, controls);
    } catch (error) {
      if (controls.output || !hasCode(error, "write-failed") || !this.#results.canMakeRoom) throw error;
    }
    this.#state.value = { running: { seconds: 0, isMakingRoom: true } };
    const cancelled = new Promise((resolve) => {
      controls.signal.addEventListener("abort", resolve);
    });
    await Promise.race([this.#results.makeRoom(), cancelled]);
    return this.#run(subject, recipe, controls);
  }

  async #run(subject: Subject, recipe: Recipe, controls: Omit<JobControls, "onProgress">): Promise<Timed> {
    const { onProgress, elapsed } = this.#begin();
    const written = await subject.quantize(recipe, { ...controls, onProgress });
    return { written, seconds: elapsed() };
  }

  #begin(resultId?: number): { onProgress: JobControls["onProgress"]; elapsed: () => number } {
    const start = performance.now();
    const elapsed = (): number => (performance.now() - start) / 1000;
    const onProgress = (progress: Progress): void => {
      const { progress: shown, seconds = 0 } = this.running ?? {};
      const isNews = !shown || shown.waiting !== progress.waiting || shown.activity !== progress.activity;
      if (isNews || progress.done === progress.total || elapsed() - seconds >= REDRAW_SECONDS) {
        this.#state.value = { resultId, running: { progress, seconds: elapsed() } };
      }
    };
    this.#state.value = { resultId, running: { seconds: 0 } };
    return { onProgress, elapsed };
  }

  #withAdvice(error: unknown): unknown {
    if (!hasCode(error, "write-failed") || !this.#results.list.some(isStored)) return error;
    return new Error(`${messageOf(error)}. To make room, download or remove one of the results below.`);
  }
}

interface Timed {
  written: (Outcome & Partial<Kept>)[];
  seconds: number;
}

async function filesIn(place: Place, { output, files }: Outcome): Promise<File[]> {
  if (place.kind === "file") return [await place.getFile()];
  const names = files?.map(({ name }) => name) ?? [output];
  return Promise.all(names.map(async (name) => (await place.getFileHandle(name)).getFile()));
}
