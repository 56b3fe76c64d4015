// Finds the files that a job will write, and has the store make them.

import type { OutputForm, OutputKind, Running } from "../protocol/messages.js";
import type { JobOptions, SetOptions } from "../types/options.js";
import type { Kept, Outcome, Report } from "../types/results.js";
import type { Store, Write } from "./platform.js";
import type { Call } from "./queue.js";

type Request = Running & OutputKind & { measure: boolean };

export async function quantizeInto(
  store: Store,
  call: Call,
  asked: Request,
  { output, scheme, splitSize }: JobOptions | SetOptions,
): Promise<(Outcome & Partial<Kept>)[]> {
  const { recipe, outputName, mayBeFolder } = asked;
  const form = await call("describeOutput", { recipe, outputName, mayBeFolder });
  // How many parts there are depends on the types.
  const surveyed = asked.runsModel && splitSize !== undefined ? await call("survey", asked) : undefined;
  const request = { ...asked, surveyed };
  const write: Write<Outcome[]> = (destinations) => call("quantizeModel", { ...request, destinations });
  const count = Array.isArray(scheme) ? Math.max(scheme.length, 1) : 1;
  // To plan takes a moment, so it is done twice only where nothing else tells the files.
  const mayBeSplit = splitSize !== undefined || (form.format === "onnx" && !form.isFolder);
  const needsPlan = mayBeSplit || (Boolean(output) && form.paths.length < count);
  const planned = needsPlan
    ? (await call("plan", request)).flatMap((outcome) => pathsOf(outcome, form))
    : undefined;
  if (output !== undefined) return store.writeTo(output, planned ?? form.paths, form.isFolder, write);

  const { result, files } = await store.keep(planned?.length ?? count, write, (outcomes) =>
    outcomes.flatMap((outcome) => pathsOf(outcome, form)),
  );
  return result.map((outcome) => {
    const parts = files.splice(0, outcome.files?.length ?? 1);
    const [file] = parts as [File];
    return outcome.files ? { ...outcome, file, parts } : { ...outcome, file };
  });
}

export async function dequantizeInto(
  store: Store,
  output: unknown,
  write: Write<Report>,
): Promise<Report & { file?: File }> {
  if (output !== undefined) return store.writeTo(output, [output as string], false, write);
  const { result, files } = await store.keep(1, write, () => ["result.safetensors"]);
  const [file] = files as [File];
  return { ...result, file };
}

/** For a call with one scheme, whose caller knows the name. */
export function toReport<T extends Outcome>(outcomes: T[]): Omit<T, "scheme" | "output" | "usage"> {
  const report: Partial<Outcome> = { ...outcomes[0] };
  delete report.scheme;
  delete report.output;
  delete report.usage;
  return report as T;
}

function pathsOf({ output, files }: Outcome, { isFolder }: OutputForm): string[] {
  const first = files?.[0];
  if (!first || isFolder) return [output];
  const folder = output.slice(0, -first.name.length);
  return files.map(({ name }) => folder + name);
}
