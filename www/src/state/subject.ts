// The engine's calls on one model.

import type { Candidate, Engine, Kept, Loss, Outcome, Preview, Progress, SchemeName } from "fewbits";

import type { Chosen } from "../model.js";
import { type Recipe, schemesOf, toOptions } from "./recipe.js";

/** The number of values that the chart's errors are estimated from. */
const SAMPLE = 2 ** 21;

/** Where on the user's disk a job writes. */
export type Place = FileSystemFileHandle | FileSystemDirectoryHandle;

export interface JobControls {
  output: Place | undefined;
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
}

export class Subject {
  constructor(
    readonly engine: Engine,
    readonly chosen: Chosen,
    private readonly isAdapter: boolean,
  ) {}

  get isRemote(): boolean {
    const { source, base } = this.chosen;
    return typeof source === "string" || (this.isAdapter && typeof (base?.source ?? "") === "string");
  }

  async plan(recipe: Recipe, signal: AbortSignal): Promise<Outcome[]> {
    return this.engine.plan(this.chosen.source, {
      ...this.#options(recipe),
      scheme: schemesOf(recipe),
      signal,
    });
  }

  async compare(recipe: Recipe, schemes: SchemeName[], signal: AbortSignal): Promise<Candidate[]> {
    // A part size that suits the chosen scheme may be too small for a tensor of another.
    const options = {
      ...this.#options(recipe),
      splitSize: undefined,
      scheme: undefined,
      schemes,
      sample: SAMPLE,
      signal,
    };
    return this.engine.compare(this.chosen.source, options);
  }

  async preview(recipe: Recipe, tensor: string, signal: AbortSignal): Promise<Preview> {
    return this.engine.preview(this.chosen.source, tensor, { ...this.#options(recipe), signal });
  }

  async quantize(recipe: Recipe, controls: JobControls): Promise<(Outcome & Partial<Kept>)[]> {
    const options = { ...this.#options(recipe), scheme: schemesOf(recipe), ...controls };
    return this.engine.quantizeModel(this.chosen.source, options);
  }

  /** `recipe` is what the files were made with. */
  async evaluate(
    recipe: Recipe,
    files: readonly File[],
    controls: Omit<JobControls, "output">,
  ): Promise<Loss> {
    const { source, hub, base } = this.chosen;
    return this.engine.evaluate(source, files, {
      ...hub,
      base: base?.source,
      tokenizer: toOptions(recipe).tokenizer,
      ...controls,
    });
  }

  #options(recipe: Recipe) {
    return { ...toOptions(recipe), ...this.chosen.hub, base: this.chosen.base?.source };
  }
}
