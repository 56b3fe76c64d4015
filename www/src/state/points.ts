// The chart's points. Each stands for the file that choosing its scheme would give.

import type { Basis, Candidate, FormatInfo, Report, SchemeName } from "fewbits";

import { hasCode } from "./faults.js";
import { type Recipe, keyOf } from "./recipe.js";
import type { Subject } from "./subject.js";

export interface Point {
  scheme: SchemeName;
  size: number;
  snr: number;
  basis: Basis;
}

export interface Trial {
  recipe: Recipe;
  candidate: Candidate;
}

/** These are not meant to make a model smaller. */
const LEFT_OUT = /^(fake|b?f(16|32)$)/;

/** Tries a format's schemes on a sample, and no recipe twice. */
export class Trials {
  readonly #subject: Subject;
  readonly #format: FormatInfo;
  readonly #known = new Map<string, Candidate>();

  constructor(subject: Subject, format: FormatInfo) {
    this.#subject = subject;
    this.#format = format;
  }

  async of(chosen: Recipe, signal: AbortSignal): Promise<Trial[]> {
    const schemes = this.#format.schemes.filter((scheme) => !LEFT_OUT.test(scheme));
    // All schemes share one reading with their defaults. In it, a setting of one would apply to others too.
    await this.#learn({ ...chosen, settings: new Map() }, schemes, signal);
    for (const scheme of schemes) {
      await this.#learn({ ...chosen, scheme }, [scheme], signal).catch((error: unknown) => {
        // A scheme that was left with an impossible setting has no point.
        if (!hasCode(error, "invalid-option")) throw error;
      });
    }
    return schemes.flatMap((scheme) => {
      const recipe = { ...chosen, scheme };
      const candidate = this.#known.get(keyOf(recipe));
      return candidate ? [{ recipe, candidate }] : [];
    });
  }

  async #learn(recipe: Recipe, schemes: SchemeName[], signal: AbortSignal): Promise<void> {
    if (schemes.every((scheme) => this.#known.has(keyOf({ ...recipe, scheme })))) return;
    for (const candidate of await this.#subject.compare(recipe, schemes, signal)) {
      const own = { ...recipe, scheme: candidate.scheme };
      // A comparison counts a folder's files, and the page gives an archive of them.
      const isArchive = this.#format.extension === ".zip" || own.extras.zip === true;
      const [{ outputBytes } = candidate] = isArchive ? await this.#subject.plan(own, signal) : [];
      this.#known.set(keyOf(own), { ...candidate, outputBytes });
    }
  }
}

/** What a job has measured goes before an estimate. `reports` are by the key of their recipe. */
export function pointsOf(trials: Trial[], reports: ReadonlyMap<string, Report>): Point[] {
  return trials.flatMap(({ recipe, candidate }) => {
    const report = reports.get(keyOf(recipe));
    const { outputBytes: size, error } = report ?? candidate;
    const basis = report ? "measured" : candidate.basis;
    return error?.snrDb == null ? [] : [{ scheme: recipe.scheme, size, snr: error.snrDb, basis }];
  });
}
