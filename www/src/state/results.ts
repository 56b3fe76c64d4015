// The files that jobs have made, of any model, and the storage that they take.

import { signal } from "@preact/signals";
import type { Inspection, Loss } from "fewbits";

import type { Outcome } from "./purpose.js";
import { keyOf } from "./recipe.js";
import type { Subject } from "./subject.js";

/** Beyond this, the oldest go. One that the user has no copy of never does. */
const MAX_RESULTS = 5;

/** A page cannot tell when a download has ended, so it allows the time that a slow disk would need. */
const DOWNLOAD_BYTES_PER_MS = 20_000;
const DOWNLOAD_START_MS = 2000;

export interface Result {
  id: number;
  /** What it was made from. A file that is chosen again may have changed, so each opening is another. */
  subject: Subject;
  gives: Inspection["gives"];
  outcome: Outcome;
  /** Once it has been measured. */
  loss?: Loss;
  /** Of its job, and how many other results that gave. */
  seconds: number;
  siblings: number;
  /** One, or the parts. They are gone once their room was needed. */
  files: readonly File[];
  /** Whether they are on the user's disk. Then there is nothing to download. */
  isSaved: boolean;
  /** The names of those that have been. */
  downloaded: readonly string[];
  /** By when the browser should have finished reading it. */
  readBy?: number;
}

/** Whether the user has a copy. */
export const isSafe = ({ isSaved, files, downloaded }: Result): boolean =>
  isSaved || files.every(({ name }) => downloaded.includes(name));

export const isStored = ({ files, isSaved }: Result): boolean => files.length > 0 && !isSaved;

export const canMeasure = ({ outcome, gives, files }: Result): boolean =>
  outcome.recipe.format === "gguf" && gives === "text" && files.length > 0;

export class Results {
  readonly #release: (file: File) => Promise<void>;
  readonly #list = signal<readonly Result[]>([]);
  /** The files that are on their way out of storage. */
  readonly #leaving = new Set<Promise<unknown>>();

  constructor(release: (file: File) => Promise<void>) {
    this.#release = release;
  }

  /** The newest first. */
  get list(): readonly Result[] {
    return this.#list.value;
  }

  /** Whether `makeRoom` would free anything. */
  get canMakeRoom(): boolean {
    return this.#leaving.size > 0 || this.list.some((result) => isStored(result) && isSafe(result));
  }

  add(result: Result): void {
    const isTwin = ({ subject, outcome }: Result): boolean =>
      subject === result.subject && keyOf(outcome.recipe) === keyOf(result.outcome.recipe);
    const twin = this.list.find(isTwin);
    if (twin) this.remove(twin);
    const excess = Math.max(0, this.list.length + 1 - MAX_RESULTS);
    for (const old of this.list.filter(isSafe).reverse().slice(0, excess)) this.remove(old);
    this.#list.value = [result, ...this.list];
  }

  remove(result: Result): void {
    this.#list.value = this.list.filter(({ id }) => id !== result.id);
    this.#discard(result);
  }

  noteLoss(result: Result, loss: Loss): void {
    this.#change(result, { loss });
  }

  noteDownload(result: Result, file: File): void {
    this.noteReading(result);
    this.#change(result, { downloaded: [...result.downloaded, file.name] });
  }

  /** For what may or may not become a download, such as the link's menu. */
  noteReading(result: Result): void {
    const allowed = DOWNLOAD_START_MS + result.outcome.outputBytes / DOWNLOAD_BYTES_PER_MS;
    this.#change(result, { readBy: performance.now() + allowed });
  }

  /** Deletes the files that have been downloaded. Their figures stay in the list. */
  async makeRoom(): Promise<void> {
    for (const result of this.list.filter(isStored).filter(isSafe)) {
      this.#change(result, { files: [] });
      this.#discard(result);
    }
    await Promise.all(this.#leaving);
  }

  #change({ id }: Result, change: Partial<Result>): void {
    this.#list.value = this.list.map((result) => (result.id === id ? { ...result, ...change } : result));
  }

  /** Deleting a file would break a download that still reads it. */
  #discard({ files, isSaved, readBy = 0 }: Result): void {
    if (files.length === 0 || isSaved) return;
    const leaving = new Promise((resolve) => setTimeout(resolve, readBy - performance.now()))
      .then(() => Promise.all(files.map(this.#release)))
      .finally(() => this.#leaving.delete(leaving));
    this.#leaving.add(leaving);
  }
}
