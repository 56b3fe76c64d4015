// The app's one state. Components read it and call its methods, and hold no choice of their own.

import { batch, computed, signal } from "@preact/signals";
import type { Engine, Progress, SourceOptions, Wait } from "fewbits";

import { messageOf } from "../format.js";
import { type Choose, type Chosen, fromText } from "../model.js";
import type { Answer } from "./answer.js";
import { NoBase, inspectMerged } from "./base.js";
import { Bench } from "./bench.js";
import { Job } from "./job.js";
import { keyOf } from "./recipe.js";
import { Results, isSafe } from "./results.js";
import { Subject } from "./subject.js";

/** The form for the hub, as it was typed. */
export type HubFields = Record<"id" | "revision" | "token" | "endpoint", string>;

export class Store {
  readonly results: Results;
  readonly job: Job;
  readonly #starting: Promise<Engine>;
  readonly #engine = signal<Answer<Engine>>({});
  readonly #hub = signal<HubFields>({ id: "", revision: "", token: "", endpoint: "" });
  readonly #opening = signal<{ choose: Choose; error?: unknown }>();
  readonly #bench = signal<Bench>();
  readonly #wait = signal<Wait>();
  readonly #gotNoFiles = signal(false);
  #cancelOpening: AbortController | undefined;

  /** Whether leaving the page would lose something. */
  readonly hasUnsavedWork = computed(() => this.job.isRunning.value || !this.results.list.every(isSafe));

  /** Whether Quantize would now make the last job's result again. */
  readonly isResultCurrent = computed(() => {
    const result = this.job.result.value;
    const purpose = this.opening ? undefined : this.bench?.purpose;
    return Boolean(result && purpose && keyOf(result.outcome.recipe) === keyOf(purpose.recipe));
  });

  constructor(starting: Promise<Engine>) {
    this.#starting = starting;
    this.results = new Results(async (file) => (await starting).release(file));
    this.job = new Job(this.results);
    starting.then(
      (value) => (this.#engine.value = { value }),
      (error: unknown) => (this.#engine.value = { error }),
    );
  }

  get engine(): Answer<Engine> {
    return this.#engine.value;
  }

  get hub(): HubFields {
    return this.#hub.value;
  }

  /** Set while a model is being opened, and with an error if that has failed. */
  get opening(): { error?: unknown } | undefined {
    return this.#opening.value;
  }

  /** The last model that could be opened. */
  get bench(): Bench | undefined {
    return this.#bench.value;
  }

  /** The adapter that is open, or that waits for its base. */
  get adapter(): Chosen | undefined {
    const error = this.opening?.error;
    if (this.opening) return error instanceof NoBase ? error.adapter : undefined;
    return this.bench?.inspection.adapter ? this.bench.subject.chosen : undefined;
  }

  /** Why a call other than the job waits for a server. */
  get wait(): Wait | undefined {
    return this.#wait.value;
  }

  /** Whether the last folder that was asked for brought no files. */
  get gotNoFiles(): boolean {
    return this.#gotNoFiles.value;
  }

  noteNoFiles(): void {
    this.#gotNoFiles.value = true;
  }

  setHub(change: Partial<HubFields>): void {
    this.#hub.value = { ...this.hub, ...change };
  }

  openTyped(): void {
    const id = this.hub.id.trim();
    if (id) void this.open((engine) => fromText(engine, id, this.#access()));
  }

  /** As if it were typed, so that it can be opened again with a token. A revision belongs to the id before. */
  openExample(id: string): void {
    this.setHub({ id, revision: "" });
    this.openTyped();
  }

  /** Opens the adapter again, on another base. */
  chooseBase(chooseBase: Choose): void {
    const { adapter } = this;
    if (!adapter) return;
    void this.open(async (engine) => {
      try {
        return { ...adapter, base: await chooseBase(engine) };
      } catch (error) {
        throw new NoBase(adapter, messageOf(error));
      }
    });
  }

  typeBase(id: string): void {
    this.chooseBase((engine) => fromText(engine, id, this.#access()));
  }

  /** The model before stays, with its choices, until this one has opened. */
  async open(choose: Choose): Promise<void> {
    this.#cancelOpening?.abort();
    const { signal } = (this.#cancelOpening = new AbortController());
    this.bench?.purpose?.leave();
    this.#gotNoFiles.value = false;
    this.#opening.value = { choose };
    try {
      const bench = await this.#benchFor(choose, signal);
      batch(() => {
        this.bench?.close();
        this.job.forget();
        this.#bench.value = bench;
        this.#opening.value = undefined;
      });
      await bench.ready;
      if (bench.subject.chosen.startsAtOnce && !signal.aborted) await this.job.start(bench);
    } catch (error) {
      if (!signal.aborted) this.#opening.value = { choose, error };
    }
  }

  /** Returns to the model before one that could not be opened. */
  goBack(): void {
    this.#opening.value = undefined;
  }

  /** Asks again for whatever has failed. */
  retry(): void {
    const opening = this.#opening.value;
    if (opening) void this.open(opening.choose);
    else this.bench?.retry();
  }

  async #benchFor(choose: Choose, signal: AbortSignal): Promise<Bench> {
    const engine = await this.#starting;
    const onProgress = ({ waiting }: Progress): void => {
      this.#wait.value = waiting;
    };
    const chosen = await choose(engine);
    let hub = { ...chosen.hub, onProgress };
    let inspection = await engine.inspect(chosen.source, { ...hub, signal });
    if (inspection.adapter) {
      // Also an adapter from the disk may have its base on the hub.
      hub = { ...hub, ...this.#access(), revision: hub.revision };
      inspection = await inspectMerged(engine, chosen, inspection, { ...hub, signal });
    }
    signal.throwIfAborted();
    // The engine takes one call at a time, and what the user has just asked for goes first.
    const isPaused = (): boolean => this.job.isRunning.value || this.opening !== undefined;
    return new Bench(
      new Subject(engine, { ...chosen, hub }, inspection.adapter !== null),
      inspection,
      isPaused,
    );
  }

  #access(): SourceOptions {
    const { revision, token, endpoint } = this.hub;
    const given = (text: string): string | undefined => text.trim() || undefined;
    return { revision: given(revision), token: given(token), endpoint: given(endpoint) };
  }
}
