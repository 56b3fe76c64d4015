// One opened model, with each purpose that it may be for.

import { batch, computed, effect, signal } from "@preact/signals";
import type { FormatName, Inspection } from "fewbits";

import { Asker, isAwaited } from "./answer.js";
import { mayPass } from "./faults.js";
import { Purpose } from "./purpose.js";
import { defaultRecipe } from "./recipe.js";
import type { Subject } from "./subject.js";

/** In the order in which they are offered. */
const FORMATS: FormatName[] = ["gguf", "transformers", "onnx", "fewbits"];

export class Bench {
  readonly purposes: Purpose[];
  /** Settles when a first purpose has been chosen. */
  readonly ready: Promise<void>;
  readonly #asker: Asker;
  readonly #choice = signal<{ purpose: Purpose; isUsers: boolean }>();

  /** The purpose that would have been chosen for the user, had the model allowed it. */
  readonly passedOver = computed(() => {
    // These have one purpose, so the others need no excuse.
    if (["onnx", "npy"].includes(this.inspection.format)) return undefined;
    const [first] = this.purposes;
    return this.#choice.value?.isUsers || this.purpose === first ? undefined : first;
  });

  constructor(
    readonly subject: Subject,
    readonly inspection: Inspection,
    isPaused: () => boolean,
  ) {
    this.#asker = new Asker(isPaused);
    const formats = FORMATS.flatMap((name) =>
      subject.engine.formats.filter((format) => format.name === name),
    );
    this.purposes = formats.map(
      (format) =>
        new Purpose(
          format,
          defaultRecipe(format, inspection),
          subject,
          this.#asker,
          () => this.purpose?.format === format,
        ),
    );
    this.ready = new Promise((resolve) => {
      const stop = effect(() => {
        if (this.purposes.some(({ plan }) => isAwaited(plan.value))) return;
        stop();
        this.#chooseFirst();
        resolve();
      });
    });
  }

  /** There is none until each has been planned. */
  get purpose(): Purpose | undefined {
    return this.#choice.value?.purpose;
  }

  choose(purpose: Purpose): void {
    batch(() => {
      this.purpose?.leave();
      this.#choice.value = { purpose, isUsers: true };
    });
  }

  retry(): void {
    this.#asker.retry();
  }

  close(): void {
    this.#asker.close();
  }

  /** The first that the model does not rule out; failing that, the first of all, whose options may help. */
  #chooseFirst(): void {
    const isOpen = ({ plan }: Purpose): boolean =>
      plan.value.value !== undefined || mayPass(plan.value.error);
    const own = this.purposes.find(
      ({ format }) => format.name === "onnx" && this.inspection.format === "onnx",
    );
    const purpose = own ?? this.purposes.find(isOpen) ?? this.purposes[0];
    this.#choice.value = purpose && { purpose, isUsers: false };
  }
}
