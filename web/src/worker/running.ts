// The calls that run a model on a text. They come only to a worker that has loaded a module which can.
//
// That worker is ended when a call fails, so nothing needs to be freed then.

/* eslint-disable @typescript-eslint/no-unsafe-class-instance-assignment -- A model and a recipe are typed by the plain module's classes, but are made by the loaded one's. */

import type { Output } from "../io/output.js";
import { readPart } from "../io/readable.js";
import type { Running } from "../protocol/messages.js";
import type { Loss, Outcome } from "../types/results.js";
import type { Calibration, Sample, Session } from "../wasm/full-single/fewbits.js";
import type { Model, Recipe } from "../wasm/single/fewbits.js";
import type { Context } from "./context.js";
import { drive } from "./drive.js";
import type { Input } from "./input.js";
import type { RunningBindings } from "./load.js";
import { using } from "./owned.js";
import { openEntry } from "./source.js";

/** Long enough for the browser to have compiled the kernel well. */
const EXERCISE_MS = 400;
/** A job is slower than the best of these trials. */
const OVERHEAD = 1.2;

let operationsPerSecond: number | undefined;

/** A source that has been opened. A call that is given it uses the model up. */
interface Opened {
  model: Model;
  recipe: Recipe;
  input: Input;
}

export async function withCalibration<T>(
  context: Context,
  request: Running,
  { model, recipe, input }: Opened,
  use: (calibration: Calibration) => Promise<T>,
): Promise<T> {
  const sample = await openSample(context, request, input);
  const calibration = new (bindings(context).Calibration)(model, recipe, sample);
  return using(calibration, async () => {
    if (request.surveyed !== undefined) calibration.settle(request.surveyed);
    return use(calibration);
  });
}

/** Settles the types if they are open, and gives what settles them alike in another call. */
export async function survey(
  context: Context,
  calibration: Calibration,
  input: Input,
): Promise<string | undefined> {
  const session = calibration.survey();
  if (!session) return undefined;
  const surveyed = await finish(context, session, input);
  calibration.settle(surveyed);
  return surveyed;
}

/** Gives its result, as JSON. */
export async function finish(
  context: Context,
  session: Session,
  input: Input,
  output?: Output,
): Promise<string> {
  return (await drive(context, session, input, output)).finish();
}

export async function evaluate(
  context: Context,
  request: Running,
  { model, recipe, input }: Opened,
  file: Model,
): Promise<Loss> {
  const sample = await openSample(context, request, input);
  const session = bindings(context).evaluate(model, recipe, file, sample);
  return JSON.parse(await finish(context, session, input)) as Loss;
}

/** Adds how long the job should take on this machine. */
export function timed(context: Context, outcome: Outcome): Outcome {
  if (!outcome.calibration) return outcome;
  operationsPerSecond ??= measureSpeed(bindings(context));
  const seconds = (OVERHEAD * outcome.calibration.operations) / operationsPerSecond;
  return { ...outcome, calibration: { ...outcome.calibration, seconds } };
}

function measureSpeed({ exercise }: RunningBindings): number {
  const rates: number[] = [];
  for (const start = performance.now(); performance.now() - start < EXERCISE_MS;) {
    const before = performance.now();
    const operations = exercise();
    // A browser may round its clock to a millisecond.
    rates.push((1000 * operations) / Math.max(performance.now() - before, 1));
  }
  return Math.max(...rates);
}

async function openSample(context: Context, request: Running, input: Input): Promise<Sample> {
  const { Sample } = bindings(context);
  if (!request.text) return new Sample(undefined, new Uint8Array(), request.tokens);
  const file = await openEntry(context, request, request.text);
  const bytes = await readPart(file, 0, Math.min(file.size, Sample.mostBytes())).finally(() =>
    file.close?.(),
  );
  input.used.add(file);
  return new Sample(file.name, bytes, request.tokens);
}

function bindings({ running }: Context): RunningBindings {
  if (!running) throw new Error("this worker cannot run a model");
  return running;
}
