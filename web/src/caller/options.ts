// Turns the caller's arguments into requests. The model crate checks the options themselves.

import { invalid } from "../errors.js";
import type { OutputKind, Recipe, Request, Run } from "../protocol/messages.js";
import type {
  CompareOptions,
  EvaluateOptions,
  JobOptions,
  ModelOptions,
  RestoreOptions,
  SetOptions,
  SetOutput,
  TensorOptions,
} from "../types/options.js";
import type { SchemeInfo } from "../types/results.js";
import { optionalText, toIds, toShape } from "./arguments.js";
import { copied } from "./arrays.js";

/** What only a job's recipe has. */
interface OfJob {
  setOf?: readonly string[];
  size?: string | undefined;
  calibrate?: boolean;
}

/** Whatever is not listed here is a scheme's setting, so that a misspelt option is an error. */
export function toRecipe(options: ModelOptions & CompareOptions, ofJob: OfJob = {}): string {
  const { format, scheme, schemes, name, preTokenizer, requantize, keep, zip, ...others } = options;
  const { set = {}, metadata = {}, splitSize, ...rest } = others;
  const settings = given(rest).map(([key, value]): [string, unknown] => [
    kebabCase(key),
    value instanceof Float32Array ? Array.from(value) : value,
  ]);
  return JSON.stringify({
    ...{ format, scheme, schemes, name, preTokenizer, requantize, keep, zip },
    ...ofJob,
    set: toPairs(set, "set must be an object or a Map, from patterns to schemes"),
    metadata: toPairs(metadata, "metadata must be an object, from keys to values"),
    splitSize: optionalText(splitSize, "splitSize"),
    settings: Object.fromEntries(settings),
  });
}

function toPairs(entries: unknown, complaint: string): unknown[] {
  if (entries instanceof Map) return [...entries];
  if (entries === null) throw invalid(complaint);
  return given(entries as object);
}

export function toComparison({ sample = Infinity, ...options }: CompareOptions): Recipe & { sample: number } {
  // In this form, it refuses NaN too.
  if (!(sample >= 1)) throw invalid(`sample is ${sample}, but must be a number of values`);
  const { scheme, schemes } = options;
  const compared = !scheme || schemes?.includes(scheme) ? schemes : [...(schemes ?? []), scheme];
  return { recipe: toRecipe({ ...options, schemes: compared }), sample: Math.floor(sample) };
}

export function toRestoring({
  dtype,
  skip = [],
  output,
  ...rest
}: RestoreOptions): OutputKind & { options: string } {
  refuseOthers(rest);
  const options = JSON.stringify({ dtype: optionalText(dtype, "dtype")?.toUpperCase(), skip });
  return { options, ...toOutputKind(output) };
}

export function toJob(options: JobOptions | SetOptions): Recipe & Run & OutputKind & { measure: boolean } {
  const { output, measure = true, size, calibrate, calibrationText, calibrationTokens, ...rest } = options;
  const { scheme } = rest;
  const isSet = typeof scheme === "object" && Array.isArray(scheme);
  if (isSet ? scheme.length === 0 && size === undefined : String(scheme).includes(",")) {
    throw invalid('several schemes are an array of at least one, such as ["q4_k_m", "q8_0"]');
  }
  const runsModel = Boolean(
    (calibrate as unknown) ?? (calibrationText !== undefined || calibrationTokens !== undefined),
  );
  const ofJob = { size: optionalText(size, "size"), calibrate: runsModel };
  const recipe = isSet
    ? toRecipe({ ...rest, scheme: undefined }, { ...ofJob, setOf: scheme })
    : toRecipe(rest as ModelOptions, ofJob);
  const tokens = toTokens(calibrationTokens, "calibrationTokens");
  return { recipe, runsModel, tokens, ...toOutputKind(output), measure: Boolean(measure as unknown) };
}

export function toEvaluation({ tokens, ...rest }: EvaluateOptions): Recipe & Run {
  refuseOthers({ ...rest, text: undefined });
  return { recipe: toRecipe({ format: "gguf" }), runsModel: true, tokens: toTokens(tokens, "tokens") };
}

function toTokens(count: number | undefined, name: string): number | undefined {
  if (count === undefined || (Number.isInteger(count) && count >= 0)) return count;
  throw invalid(`${name} must be a whole number`);
}

/** Only a path can become a folder. The store refuses an output of the wrong type, if it comes to writing. */
function toOutputKind(output: SetOutput | undefined): OutputKind {
  if (typeof output === "string") return { outputName: output, mayBeFolder: true };
  // The files in a folder are named after the model.
  const name: unknown = output?.kind === "directory" ? undefined : output?.name;
  return { outputName: typeof name === "string" ? name : undefined, mayBeFolder: false };
}

export function refuseOthers(rest: object): void {
  const [name] = given(rest).map(([key]) => key);
  if (name !== undefined) throw invalid(`this call has no option "${name}"`);
}

function given(options: object): [string, unknown][] {
  return Object.entries(options).filter(([, value]) => value !== undefined);
}

/** Names each setting by its key in the options. */
export function withOptionKeys(scheme: SchemeInfo): SchemeInfo {
  const settings = scheme.settings.map((setting) => ({ ...setting, name: camelCase(setting.name) }));
  return { ...scheme, settings };
}

function kebabCase(key: string): string {
  return key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

function camelCase(name: string): string {
  return name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}

export function toTensorRequest(
  values: Float32Array | Uint16Array,
  options: TensorOptions,
): Request<"quantize"> {
  const { dtype = "f32", shape: givenShape, ids, ...rest } = options;
  const Expected = dtype === "f32" ? Float32Array : Uint16Array;
  if (!(values instanceof Expected)) {
    throw invalid('the values must be a Float32Array, or a Uint16Array with the dtype "f16" or "bf16"');
  }
  const shape = toShape(givenShape ?? [values.length]);
  if (shape.reduce((count, extent) => count * extent, 1) !== values.length) {
    throw invalid(`the shape [${shape.join(", ")}] does not fit ${values.length} values`);
  }
  return {
    data: copied(values),
    dtype: optionalText(dtype, "dtype")?.toUpperCase() ?? "",
    shape,
    ids: ids === undefined ? undefined : toIds(ids),
    recipe: toRecipe(rest),
  };
}
