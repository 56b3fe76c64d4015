// One output format for one model: the user's choices, and all that follows from them.

import { type ReadonlySignal, type Signal, computed, signal } from "@preact/signals";
import type { FormatInfo, Outcome as Named, Preview, SchemeName } from "fewbits";

import type { Answer, Asker } from "./answer.js";
import { type Trial, Trials, pointsOf } from "./points.js";
import * as recipes from "./recipe.js";
import { FIRST_VIEW, type Tensor, type View, inView, rowsOf, withIds } from "./rows.js";
import type { Subject } from "./subject.js";

/** A plan or a job's report, with what was asked for. */
export interface Outcome extends Named {
  recipe: recipes.Recipe;
  tensors: Tensor[];
}

/** That of the chosen scheme. */
export interface Planned extends Outcome {
  /** Those of the further schemes. */
  others: Named[];
}

export function outcomeOf(named: Named, recipe: recipes.Recipe): Outcome {
  const scheme = recipes.schemesOf(recipe).find((each) => each === named.scheme) ?? recipe.scheme;
  return { ...named, recipe: { ...recipe, scheme, also: [] }, tensors: withIds(named.tensors) };
}

export class Purpose {
  readonly #recipe: Signal<recipes.Recipe>;
  readonly #view = signal(FIRST_VIEW);
  readonly #picked = signal<string>();
  /** By the key of their recipe, and the oldest first. They outlast the files. */
  readonly #measured = signal<ReadonlyMap<string, Outcome>>(new Map());

  readonly plan: ReadonlySignal<Answer<Planned>>;
  readonly trials: ReadonlySignal<Answer<Trial[]>>;
  readonly preview: ReadonlySignal<Answer<{ tensor: Tensor; values: Preview }>>;

  readonly points = computed(() => pointsOf(this.trials.value.latest ?? [], this.#measured.value));

  /** From the last plan that was possible, so that an override which is not can be taken back. */
  readonly rows = computed(() => {
    const { latest } = this.plan.value;
    return latest ? rowsOf(this.#settled(latest), [...this.#measured.value.values()]) : [];
  });

  /** Whether the table has other types than the job will choose. */
  readonly areTypesOpen = computed(() => {
    const { latest } = this.plan.value;
    return Boolean(latest && this.#settled(latest).calibration?.isOpen);
  });

  readonly rowsInView = computed(() => inView(this.rows.value, this.#view.value));

  /** The tensor in the pictures. */
  readonly pictured = computed(() => {
    const quantized = this.plan.value.latest?.tensors.filter(({ scheme }) => scheme) ?? [];
    // One from the middle is more typical than the embedding.
    return quantized.find(({ id }) => id === this.#picked.value) ?? quantized[quantized.length >> 1];
  });

  constructor(
    readonly format: FormatInfo,
    firstRecipe: recipes.Recipe,
    subject: Subject,
    asker: Asker,
    isChosen: () => boolean,
  ) {
    this.#recipe = signal(firstRecipe);
    this.plan = asker.ask({
      question: () => this.recipe,
      find: async (recipe, signal) => {
        const [own, ...others] = (await subject.plan(recipe, signal)) as [Named, ...Named[]];
        return { ...outcomeOf(own, recipe), others };
      },
    });

    // The engine takes one call at a time, and the plan must not wait for a picture.
    const isWanted = (): boolean => isChosen() && this.plan.value.value !== undefined;
    this.preview = asker.ask({
      isWanted,
      question: () => this.pictured.value && { recipe: this.recipe, tensor: this.pictured.value },
      find: async ({ recipe, tensor }, signal) => ({
        tensor,
        values: await subject.preview(recipe, tensor.id, signal),
      }),
    });
    const trials = new Trials(subject, format);
    this.trials = asker.ask({
      isWanted,
      question: () => this.recipe,
      find: (recipe, signal) => trials.of(recipes.plain(recipe), signal),
    });
  }

  get recipe(): recipes.Recipe {
    return this.#recipe.value;
  }

  get view(): View {
    return this.#view.value;
  }

  get isMeasured(): boolean {
    return this.#measured.value.size > 0;
  }

  /** What a single tensor can be given. A checkpoint of transformers has one scheme. */
  get overrideSchemes(): SchemeName[] {
    return this.format.name === "transformers" ? [] : this.format.schemes;
  }

  setScheme(scheme: SchemeName): void {
    this.#recipe.value = recipes.withScheme(this.recipe, scheme);
  }

  setFurther(scheme: SchemeName, isWanted: boolean): void {
    this.#recipe.value = recipes.withFurther(this.recipe, scheme, isWanted);
  }

  setSetting(name: string, setting: recipes.Setting | undefined): void {
    this.#recipe.value = recipes.withSetting(this.recipe, name, setting);
  }

  setExtras(extras: recipes.Extras): void {
    this.#recipe.value = { ...this.recipe, extras: { ...this.recipe.extras, ...extras } };
  }

  setOverride(tensor: string, override: recipes.Override | undefined): void {
    this.#recipe.value = recipes.withOverride(this.recipe, tensor, override);
  }

  setView(change: Partial<View>): void {
    this.#view.value = { ...this.view, ...change };
  }

  pick(tensor: string): void {
    this.#picked.value = tensor;
  }

  /** For when its form leaves the page. */
  leave(): void {
    this.#recipe.value = recipes.withoutUnreadable(this.recipe);
  }

  record(outcome: Outcome): void {
    const key = recipes.keyOf(outcome.recipe);
    const others = [...this.#measured.value].filter(([other]) => other !== key);
    this.#measured.value = new Map(others).set(key, outcome);
  }

  /** Where only a job chooses the types, one that has run knows them better than the plan. */
  #settled(plan: Outcome): Outcome {
    return (
      (plan.calibration?.isOpen ? this.#measured.value.get(recipes.keyOf(plan.recipe)) : undefined) ?? plan
    );
  }
}
