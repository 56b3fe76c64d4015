// What the page does: choose, plan, run.

import type { Engine } from "fewbits";

import { byId, setText } from "./dom.js";
import { OptionsForm } from "./form.js";
import { type Chosen, sample, watchPickers } from "./picker.js";
import * as view from "./view.js";

export class App {
  readonly #engine: Engine;
  readonly #form: OptionsForm;
  /** A promise, because the options can change while a dropped folder is still being listed. */
  #choice: Promise<Chosen> | undefined;
  /** Each action cancels the one before, so that a slow answer never overwrites a newer one. */
  #action = new AbortController();
  #running = false;
  /** The result to delete before the next job. */
  #result: File | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#form = new OptionsForm(engine, () => {
      this.#act((signal) => this.#plan(signal));
    });
    watchPickers((choice) => {
      this.#act((signal) => this.#choose(choice, signal));
    });
    byId("sample", HTMLElement).onclick = () => {
      this.#act(async (signal) => {
        // It is one layer, which no runtime could load.
        this.#form.chooseFormat("fewbits");
        await this.#choose(sample(), signal);
        await this.#run(signal);
      });
    };
    byId("options", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      this.#act((signal) => this.#run(signal));
    };
    byId("download", HTMLElement).onclick = () => {
      // The browser may read the file for minutes, so it stays until the page has been closed.
      this.#result = undefined;
    };
    byId("cancel", HTMLElement).onclick = () => {
      this.#action.abort();
    };
    view.showEngine(engine);
    view.showRunning(false);
  }

  #act(action: (signal: AbortSignal) => Promise<void>): void {
    if (this.#running) return;
    this.#action.abort();
    const { signal } = (this.#action = new AbortController());
    view.showError();
    action(signal).catch((error: unknown) => {
      if (!signal.aborted) view.showError(error);
    });
  }

  #choose(choice: Promise<Chosen>, signal: AbortSignal): Promise<void> {
    this.#choice = choice;
    view.hideResult();
    return this.#plan(signal);
  }

  async #plan(signal: AbortSignal): Promise<void> {
    if (!this.#choice) return;
    view.showPlan(undefined);
    const { name, files } = await this.#choice;
    signal.throwIfAborted();
    setText("source", `Model: ${name}`);
    const plan = await this.#engine.plan(files, { ...this.#form.options, signal });
    signal.throwIfAborted();
    view.showPlan(plan);
  }

  async #run(signal: AbortSignal): Promise<void> {
    if (!this.#choice) return;
    const [{ name, files }, options] = [await this.#choice, this.#form.options];
    view.hideResult();
    view.showRunning((this.#running = true));
    try {
      if (this.#result) await this.#engine.release(this.#result);
      const start = performance.now();
      const report = await this.#engine.quantizeModel(files, {
        ...options,
        signal,
        onProgress: view.showProgress,
      });
      this.#result = report.file;
      view.showResult(report, name + this.#form.suffix, (performance.now() - start) / 1000);
    } finally {
      view.showRunning((this.#running = false));
    }
  }
}
