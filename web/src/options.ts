// Turns the caller's arguments into requests. The model crate checks the options themselves.

import { FewbitsError } from "./errors.js";
import type { NamedBlob, Recipe, Request } from "./protocol.js";
import type { ModelOptions, SchemeInfo, Source, TensorOptions } from "./types.js";

export function invalid(message: string): FewbitsError {
  return new FewbitsError({ code: "invalid-option", message });
}

/** Whatever is not listed here is a scheme's setting, so that a misspelt option is an error. */
export function toRecipe(options: ModelOptions): Recipe {
  const { format, scheme, name, preTokenizer, requantize, imatrix, keep, set = {}, ...rest } = options;
  if (imatrix !== undefined && !(imatrix instanceof Blob)) throw invalid("imatrix must be a File or a Blob");
  const given = Object.entries<unknown>(rest).filter(([, value]) => value !== undefined);
  const settings = given.map(([key, value]): [string, unknown] => [
    key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
    value instanceof Float32Array ? Array.from(value) : value,
  ]);
  const general = { format, scheme, name, preTokenizer, requantize, keep, set: Object.entries(set) };
  return {
    json: JSON.stringify({ ...general, settings: Object.fromEntries(settings) }),
    imatrix: imatrix && { name: imatrix instanceof File ? imatrix.name : "imatrix", blob: imatrix },
  };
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

export function toFiles(source: Source): NamedBlob[] {
  const items: unknown[] = Symbol.iterator in Object(source) ? [...(source as Iterable<unknown>)] : [source];
  return items.map((blob, index) => {
    if (blob instanceof File) return { name: blob.webkitRelativePath || blob.name, blob };
    if (blob instanceof Blob) return { name: `blob-${index + 1}-of-${items.length}.safetensors`, blob };
    throw invalid("the source must be a File or a Blob, or a list of them");
  });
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
  return { data: values.slice().buffer, dtype: dtype.toUpperCase(), shape, recipe: toRecipe(rest) };
}
