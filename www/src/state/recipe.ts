// What the user has entered for one purpose, and that as the engine's options.

import type { FormatInfo, FormatName, Inspection, JobOptions, ModelOptions, SchemeName } from "fewbits";

import { counted, words } from "../format.js";

export type Override = SchemeName | "keep";

/** A number is kept as it was typed, and as `null` where the browser cannot read what was typed. */
export type Setting = { flag: true } | { choice: string } | { digits: string | null };

export type Settings = Readonly<Record<string, Setting | undefined>>;

export interface Extras {
  /** It takes the place of the schemes. */
  size?: string;
  calibrate?: boolean;
  calibrationText?: File | undefined;
  imatrix?: File | undefined;
  chatTemplate?: File | undefined;
  /** Its files, or else its id. */
  tokenizer?: readonly File[];
  tokenizerId?: string;
  /** A line for each key. */
  metadata?: string;
  splitSize?: string;
  name?: string;
  preTokenizer?: string;
  requantize?: boolean;
  /** Whether ONNX comes with its config and its tokenizer. */
  zip?: boolean;
  ids?: File | undefined;
}

export interface Recipe {
  format: FormatName;
  scheme: SchemeName;
  /** Further schemes, each of which gives a file in the same job. */
  also: readonly SchemeName[];
  /** Each scheme keeps its own while another is chosen. */
  settings: ReadonlyMap<SchemeName, Settings>;
  /** The format's options. */
  extras: Extras;
  /** By the id of their tensor. */
  overrides: ReadonlyMap<string, Override>;
}

export function defaultRecipe({ name, defaultScheme }: FormatInfo, model: Inspection): Recipe {
  const isForVectors = name === "fewbits" && model.format === "npy";
  const scheme = name === "gguf" ? model.defaultPreset : isForVectors ? "embedding4" : defaultScheme;
  const extras = { zip: name === "onnx" && model.architecture !== null };
  return { format: name, scheme, also: [], settings: new Map(), extras, overrides: new Map() };
}

export function settingsOf({ settings, scheme }: Recipe): Settings {
  return settings.get(scheme) ?? {};
}

export function withScheme(recipe: Recipe, scheme: SchemeName): Recipe {
  if (scheme === chosenScheme(recipe)) return recipe;
  return { ...withoutUnreadable(recipe), scheme, extras: { ...recipe.extras, size: "" } };
}

/** There is none while a size takes its place. */
export function chosenScheme({ scheme, extras }: Recipe): SchemeName | undefined {
  return givenExtras(extras).size ? undefined : scheme;
}

/** For the chart, which has what a scheme gives by itself. */
export function plain(recipe: Recipe): Recipe {
  return { ...recipe, extras: { ...recipe.extras, size: "", calibrate: false } };
}

export function withFurther(recipe: Recipe, scheme: SchemeName, isWanted: boolean): Recipe {
  const others = recipe.also.filter((other) => other !== scheme);
  return { ...recipe, also: isWanted ? [...others, scheme] : others };
}

/** All that a job writes, with the chosen one first. */
export function schemesOf(recipe: Recipe): SchemeName[] {
  const scheme = chosenScheme(recipe);
  return scheme ? [scheme, ...recipe.also.filter((other) => other !== scheme)] : [];
}

export function withSetting(recipe: Recipe, name: string, setting: Setting | undefined): Recipe {
  const own = { ...settingsOf(recipe), [name]: setting };
  return { ...recipe, settings: new Map(recipe.settings).set(recipe.scheme, own) };
}

export function withOverride(recipe: Recipe, tensor: string, override: Override | undefined): Recipe {
  const overrides = new Map(recipe.overrides);
  if (override) overrides.set(tensor, override);
  else overrides.delete(tensor);
  return { ...recipe, overrides };
}

export const isUnreadable = (setting: Setting | undefined): boolean =>
  setting !== undefined && "digits" in setting && setting.digits === null;

/** Such text lives only in its field, and so goes when that does. */
export function withoutUnreadable(recipe: Recipe): Recipe {
  return Object.entries(settingsOf(recipe))
    .filter(([, setting]) => isUnreadable(setting))
    .reduce((cleaned, [name]) => withSetting(cleaned, name, undefined), recipe);
}

/** Throws if a number cannot be passed on as it was typed. The engine checks all else. */
export function toOptions(recipe: Recipe): ModelOptions & Pick<JobOptions, "size" | "calibrate"> {
  const { format, extras } = recipe;
  const settings = givenSettings(recipe).map(([name, setting]) => [name, valueOf(name, setting)] as const);
  const keep: string[] = [];
  const set = new Map<string, SchemeName>();
  for (const [tensor, override] of recipe.overrides) {
    const pattern = tensor.replace(/[*?[]/g, "[$&]");
    if (override === "keep") keep.push(pattern);
    else set.set(pattern, override);
  }
  const given = givenExtras(extras);
  return {
    format,
    scheme: chosenScheme(recipe),
    ...Object.fromEntries(settings),
    ...given,
    metadata: keysIn(given.metadata),
    keep,
    set,
  };
}

/** The same for two recipes that ask for the same file. */
export function keyOf(recipe: Recipe): string {
  const extras = JSON.stringify(givenExtras(recipe.extras), (_, value: unknown) =>
    value instanceof File ? numberOf(value) : value,
  );
  return JSON.stringify([
    chosenScheme(recipe),
    encodingKeyOf(recipe),
    extras,
    [...recipe.overrides].sort(byName),
  ]);
}

/** The same for two recipes under which a tensor of one type has the same error. */
export function encodingKeyOf(recipe: Recipe): string {
  const { imatrix, size, calibrate, calibrationText } = givenExtras(recipe.extras);
  const files = [imatrix, calibrationText].map((file) => file && numberOf(file));
  return JSON.stringify([recipe.format, givenSettings(recipe), files, size !== undefined, calibrate]);
}

/** Such as "nf4, block size 128, 2 overrides". */
export function describe(recipe: Recipe): string {
  const { imatrix, name, preTokenizer, requantize, ...others } = givenExtras(recipe.extras);
  const { chatTemplate, tokenizer, metadata, splitSize, size, calibrate, calibrationText, zip, ids } = others;
  const settings = givenSettings(recipe).map(([name, setting]) => describeSetting(name, setting));
  const overrides = [...recipe.overrides].map(([tensor, override]) => `${tensor}: ${override}`);
  const parts = [
    size ? `at most ${size}` : recipe.scheme,
    calibrate && (calibrationText ? `calibrated on ${calibrationText.name}` : "calibrated"),
    ...settings,
    imatrix && `importance from ${imatrix.name}`,
    name && `named ${name}`,
    preTokenizer && `split as ${preTokenizer}`,
    chatTemplate && `template from ${chatTemplate.name}`,
    tokenizer && "another tokenizer",
    metadata && counted(metadata.length, "key"),
    splitSize && `parts of at most ${splitSize}`,
    requantize && "requantized",
    zip && "as a zip",
    ids && `ids from ${ids.name}`,
    ...(overrides.length > 2 ? [counted(overrides.length, "override")] : overrides),
  ];
  return parts.filter(Boolean).join(", ");
}

function describeSetting(name: string, setting: Setting): string {
  if ("flag" in setting) return words(name);
  return `${words(name)} ${"choice" in setting ? setting.choice : (setting.digits ?? "unreadable")}`;
}

function givenSettings(recipe: Recipe): [string, Setting][] {
  return Object.entries(settingsOf(recipe))
    .filter((entry): entry is [string, Setting] => entry[1] !== undefined)
    .sort(byName);
}

function givenExtras(extras: Extras) {
  const given = (text = ""): string | undefined => text.trim() || undefined;
  return {
    size: given(extras.size),
    calibrate: extras.calibrate ? true : undefined,
    calibrationText: extras.calibrate ? extras.calibrationText : undefined,
    imatrix: extras.imatrix,
    chatTemplate: extras.chatTemplate,
    tokenizer: extras.tokenizer?.length ? extras.tokenizer : given(extras.tokenizerId),
    metadata: given(extras.metadata)?.split(/\s*\n\s*/),
    splitSize: given(extras.splitSize),
    name: given(extras.name),
    preTokenizer: given(extras.preTokenizer),
    requantize: extras.requantize ?? false,
    zip: extras.zip ? true : undefined,
    ids: extras.ids,
  };
}

function keysIn(lines: string[] = []): Record<string, string> {
  const entries = lines.map((line) => {
    const [, key, value = ""] = /^(.*?)\s*=\s*(.*)$/.exec(line) ?? [];
    if (key === undefined) throw new Error(`the line “${line}” of the metadata needs a key, “=” and a value`);
    return [key, value] as const;
  });
  return Object.fromEntries(entries);
}

function valueOf(name: string, setting: Setting): boolean | string | number {
  if ("flag" in setting) return true;
  if ("choice" in setting) return setting.choice;
  if (setting.digits === null) {
    throw new Error(`the ${words(name)} is not a number; type a whole number, or empty the field`);
  }
  const number = Number(setting.digits);
  if (number > Number.MAX_SAFE_INTEGER) {
    throw new Error(`the ${words(name)} is ${setting.digits}, but can be at most ${Number.MAX_SAFE_INTEGER}`);
  }
  return number;
}

function byName([a]: [string, unknown], [b]: [string, unknown]): number {
  return a < b ? -1 : 1;
}

const numbers = new WeakMap<File, number>();
let count = 0;

/** Two files may have the same name and size. */
function numberOf(file: File): number {
  const number = numbers.get(file) ?? ++count;
  numbers.set(file, number);
  return number;
}
