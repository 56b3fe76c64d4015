// Turns the caller's arguments into requests. The model crate checks the options themselves.

import { FewbitsError, invalid } from "./errors.js";
import type { Request } from "./protocol.js";
import type { CompareOptions, ModelOptions, TensorOptions } from "./types/options.js";
import type { SchemeInfo } from "./types/results.js";

/** An array that is held whole in WebAssembly's memory, which ends at 1 GiB. */
const MAX_HELD_VALUES = 2 ** 26;

/** Whatever is not listed here is a scheme's setting, so that a misspelt option is an error. */
export function toRecipe(options: ModelOptions & CompareOptions): string {
  const { format, scheme, schemes, name, preTokenizer, requantize, keep, set = {}, ...rest } = options;
  const settings = given(rest).map(([key, value]): [string, unknown] => [
    key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
    value instanceof Float32Array ? Array.from(value) : value,
  ]);
  const general = { format, scheme, schemes, name, preTokenizer, requantize, keep, set: Object.entries(set) };
  return JSON.stringify({ ...general, settings: Object.fromEntries(settings) });
}

export function refuseOthers(rest: object): void {
  const [other] = given(rest);
  if (other) throw invalid(`this call has no option "${other[0]}"`);
}

function given(options: object): [string, unknown][] {
  return Object.entries(options).filter(([, value]) => value !== undefined);
}

export function checkHeld(count: number, what: string): void {
  if (count <= MAX_HELD_VALUES) return;
  throw new FewbitsError({
    code: "too-large",
    message: `${what} has ${count} values, and the limit is ${MAX_HELD_VALUES}`,
  });
}

/** A copy that can be transferred. `slice` would not do: it shares a Node Buffer's memory, and keeps shared memory so. */
export function copied(view: ArrayBufferView): ArrayBuffer {
  return new Uint8Array(new Uint8Array(view.buffer, view.byteOffset, view.byteLength)).buffer;
}

export function packedData(bytes: unknown): ArrayBuffer {
  if (!(bytes instanceof Uint8Array)) throw invalid("packed data must be in a Uint8Array");
  return copied(bytes);
}

/** Names each setting by its key in the options. */
export function withOptionKeys(scheme: SchemeInfo): SchemeInfo {
  const camelCase = (name: string): string =>
    name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  return {
    ...scheme,
    settings: scheme.settings.map((setting) => ({ ...setting, name: camelCase(setting.name) })),
  };
}

export function toTensorRequest(
  values: Float32Array | Uint16Array,
  options: TensorOptions,
): Request<"quantize"> {
  const { dtype = "f32", shape: given, ...rest } = options;
  if (!(values instanceof (dtype === "f32" ? Float32Array : Uint16Array))) {
    throw invalid('the values must be a Float32Array, or a Uint16Array with the dtype "f16" or "bf16"');
  }
  const shape = [...(given ?? [values.length])];
  if (shape.reduce((count, extent) => count * extent, 1) !== values.length) {
    throw invalid(`the shape [${shape.join(", ")}] does not fit ${values.length} values`);
  }
  return { data: copied(values), dtype: dtype.toUpperCase(), shape, recipe: toRecipe(rest) };
}
