// Arguments from JavaScript, which can be anything, whatever their types say.

import { FewbitsError, invalid, messageOf } from "../errors.js";
import { anyOf } from "../io/signals.js";
import type { Watchers } from "./bridge.js";

/** Runs code that does nothing but read arguments, so that whatever it throws is their fault. */
export function fromArguments<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof FewbitsError
      ? error
      : invalid(`an argument has the wrong type (${messageOf(error)})`);
  }
}

/** The entries of a Map are no properties, and would be ignored. */
export function checkOptions<Options>(options: Options): Options {
  if (options === null || options === undefined || options instanceof Map) {
    throw invalid("the options must be a plain object");
  }
  return options;
}

/** An option that is left out may also be null. */
export function optionalText(value: unknown, name: string): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value === "string" || typeof value === "number" || value instanceof URL) return String(value);
  throw invalid(`${name} must be a string`);
}

export function toShape(shape: unknown): number[] {
  const extents = Symbol.iterator in Object(shape) ? [...(shape as Iterable<unknown>)] : [undefined];
  if (extents.every((extent) => typeof extent === "number")) return extents;
  throw invalid("the shape must be an array of numbers, such as [rows, columns]");
}

export function toWatchers({ signal, onProgress }: Watchers): Watchers {
  if (onProgress && typeof onProgress !== "function") throw invalid("onProgress must be a function");
  try {
    // This takes the signals of other realms too, which `instanceof` does not. The second leaves no listener on it.
    if (signal) anyOf([signal, AbortSignal.abort()]);
  } catch {
    throw invalid("signal must be an AbortSignal, such as the `signal` of an AbortController");
  }
  return { signal, onProgress };
}

/** As JSON. The model crate checks each of them. */
export function toIds(ids: unknown): string {
  if (!Array.isArray(ids) || ids.some((id) => typeof id === "bigint")) {
    throw invalid("the ids must be an array of strings or numbers");
  }
  return JSON.stringify(ids);
}
