// What the user has asked for, as the engine's options.

import type { FormatInfo, FormatName, ModelOptions, SchemeName } from "fewbits";

export type Override = SchemeName | "keep";

export interface Recipe {
  format: FormatName;
  scheme: SchemeName;
  /** Those of the scheme, which go when it does. */
  settings: ModelOptions;
  /** Those of the format. */
  extras: ModelOptions;
  /** By tensor. */
  overrides: ReadonlyMap<string, Override>;
}

export const PURPOSES: Record<FormatName, { title: string; detail: string }> = {
  gguf: { title: "Run it in llama.cpp", detail: "A GGUF file, also for programs built on it" },
  transformers: { title: "Load it in transformers", detail: "A bitsandbytes checkpoint, as a zip" },
  fewbits: { title: "Smaller weights for my own JavaScript", detail: "A file that fewbits/decode opens" },
};

export function defaultRecipe({ name, defaultScheme }: FormatInfo): Recipe {
  return { format: name, scheme: defaultScheme, settings: {}, extras: {}, overrides: new Map() };
}

export function withScheme(recipe: Recipe, scheme: SchemeName): Recipe {
  return { ...recipe, scheme, settings: {} };
}

export function withOverride(recipe: Recipe, tensor: string, override: Override | undefined): Recipe {
  const overrides = new Map(recipe.overrides);
  if (override) overrides.set(tensor, override);
  else overrides.delete(tensor);
  return { ...recipe, overrides };
}

export function toOptions({ format, scheme, settings, extras, overrides }: Recipe): ModelOptions {
  const [keep, set]: [string[], [string, SchemeName][]] = [[], []];
  for (const [tensor, override] of overrides) {
    const pattern = tensor.replace(/[*?[]/g, "[$&]");
    if (override === "keep") keep.push(pattern);
    else set.push([pattern, override]);
  }
  return { format, scheme, ...settings, ...extras, keep, set: Object.fromEntries(set) };
}
