// The guard of the package's types must notice each kind of break, and let additions pass.
import assert from "node:assert/strict";
import { test } from "node:test";

import { save } from "../support/models.js";
import { breaks } from "./compatibility.js";

const RELEASED = `
  export type Name = "a" | "b";
  export type Setting = { help: string } & ({ kind: "flag" } | { kind: "table" });
  export type Source = Blob | string;
  export interface BaseOptions { signal?: AbortSignal; }
  export interface JobOptions extends BaseOptions { keep?: string[]; bits?: 1 | 2; }
  export interface Report { name: Name; size: number; format: "x" | "y"; files?: { name: string }[]; }
  export interface Engine {
    plan(source: Blob | string, options?: JobOptions): Report;
    run(output: string): Report;
    run(): Blob;
    close(): void;
  }
  export declare class Failure extends Error { constructor(code: string); readonly code: string; }
  export declare function start(threads?: number): Engine;`;

/** What breaks when each key of `edits` is replaced by its value. */
function brokenBy(edits) {
  let current = RELEASED;
  for (const [before, after] of Object.entries(edits)) {
    assert.ok(current.includes(before), before);
    current = current.replace(before, after);
  }
  const faults = breaks(RELEASED, save("current.d.ts", current));
  return [...new Set(faults.map((fault) => fault.split(":")[0]))].sort();
}

test("additions pass", () => {
  const edits = {
    '"a" | "b"': '"a" | "b" | "c"',
    "help: string": "help: string; unit: string",
    "Source = Blob": "Source = URL | Blob",
    "bits?: 1 | 2;": "bits?: 1 | 2 | 4; seed?: number;",
    '"x" | "y";': '"x" | "y" | "z"; seconds: number;',
    "{ name: string }": "{ name: string; size: number }",
    "close(): void;": "close(force?: boolean): void; pause(): void;",
  };
  assert.deepEqual(brokenBy(edits), []);
});

test("what is removed is named", () => {
  const edits = {
    "help: string": "",
    "export type Source": "type Hidden",
    " extends BaseOptions": "",
    "keep?: string[];": "",
    "files?: { name: string }[];": "",
    "run(): Blob;": "",
    "close(): void;": "",
    "readonly code: string;": "",
  };
  assert.deepEqual(brokenBy(edits), [
    "Engine.close",
    "Engine.run",
    "Failure.code",
    "JobOptions",
    "JobOptions.keep",
    "Report.files",
    "Setting",
    "Source",
  ]);
});

test("what is narrowed is named", () => {
  const edits = {
    '"a" | "b"': '"a"',
    "Source = Blob | string": "Source = Blob",
    "1 | 2": "1",
    '"x" | "y"': '"x"',
    "source: Blob | string": "source: Blob",
    "constructor(code: string)": 'constructor(code: "x")',
    "threads?": "threads",
  };
  assert.deepEqual(brokenBy(edits), [
    "Engine.plan",
    "JobOptions",
    "JobOptions.bits",
    "Name",
    "Report.format",
    "Source",
    "new Failure",
    "start",
  ]);
});

test("an option that becomes required and a result that may be missing are named", () => {
  const edits = { "bits?: 1 | 2;": "bits?: 1 | 2; seed: number;", "size: number": "size: number | null" };
  assert.deepEqual(brokenBy(edits), ["JobOptions", "Report.size"]);
});
