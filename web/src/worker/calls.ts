// What the worker does for each call on a tensor or a model.

import { changed, invalid } from "../errors.js";
import { type Output, type Target, bufferOutput, targetsOf, writeFiles } from "../io/output.js";
import type {
  Calls,
  Destination,
  OutputForm,
  Planning,
  Reading,
  Request,
  Written,
} from "../protocol/messages.js";
import type { FormatName } from "../types/options.js";
import type { Candidate, Inspection, Outcome, Report } from "../types/results.js";
import type { Model, Plan, Recipe } from "../wasm/single/fewbits.js";
import { openMerged } from "./base.js";
import type { Context, Handlers } from "./context.js";
import { drive, open, run } from "./drive.js";
import { Input } from "./input.js";
import { using } from "./owned.js";
import { addFiles } from "./recipe.js";
import { evaluate, finish, survey, timed, withCalibration } from "./running.js";
import { listSource, parseLink } from "./source.js";
import { statefulCalls } from "./stateful.js";

export const calls: Handlers<Exclude<keyof Calls, "start">> = {
  ...statefulCalls,

  quantize(context, request) {
    const { Plan, Recipe } = context.wasm;
    const tensor = JSON.stringify({ dtype: request.dtype, shape: request.shape });
    return using(new Recipe(request.recipe), async (recipe) => {
      if (request.ids !== undefined) recipe.setIds("ids.json", new TextEncoder().encode(request.ids));
      return withPlan(Plan.forTensor(tensor, recipe), async (plan, report) => {
        const data = await runInMemory(context, plan, Input.of(request.data), report.outputBytes);
        return { report, data };
      });
    });
  },

  async dequantize(context, request) {
    const input = Input.of(request.data);
    const model = await open(context, input);
    const options = JSON.stringify({ dtype: "F32", skip: [] });
    return withPlan(model.dequantize(options), async (plan, report) => {
      const [tensor, ...others] = report.tensors;
      if (tensor?.dtype !== "F32" || others.length > 0) {
        throw invalid("these bytes do not hold exactly one float tensor");
      }
      // The output is a safetensors file, which ends in the values of its only tensor.
      return { data: await runInMemory(context, plan, input, report.outputBytes, tensor.outputBytes) };
    });
  },

  parseLink: (context, { text, endpoint }) => parseLink(context, text, endpoint),

  inspect(context, request) {
    return withInput(context, request, async (input) => {
      const model = await open(context, input);
      return JSON.parse(model.inspect()) as Inspection;
    });
  },

  describeOutput(context, request) {
    return using(new context.wasm.Recipe(request.recipe, request.outputName), (recipe) =>
      Promise.resolve(formOf(recipe, request)),
    );
  },

  plan(context, request) {
    if (request.runsModel) {
      return withModel(context, request, (model, recipe, input) =>
        withCalibration(context, request, { model, recipe, input }, (calibration) =>
          Promise.resolve(
            toOutcomes(calibration.outcomes(), recipe).map((outcome) => timed(context, outcome)),
          ),
        ),
      );
    }
    return withModel(context, request, (model, recipe) =>
      using(model.quantize(recipe, request.mayBeFolder), (set) =>
        Promise.resolve(toOutcomes(set.outcomes(), recipe)),
      ),
    );
  },

  survey(context, request) {
    return withModel(context, request, (model, recipe, input) =>
      withCalibration(context, request, { model, recipe, input }, (calibration) =>
        survey(context, calibration, input),
      ),
    );
  },

  evaluate(context, request) {
    return using(new context.wasm.Recipe(request.recipe), async (recipe) => {
      await addFiles(context, request, recipe);
      return withInput(context, { ...request, ...request.evaluated }, async (input) => {
        const file = await open(context, input, ["gguf"]);
        input.turnTo(await listSource(context, request));
        const model = await openMerged(context, request, input, ["gguf"]);
        return evaluate(context, request, { model, recipe, input }, file);
      });
    });
  },

  compare(context, request) {
    const compare: UseModel<Candidate[]> = (model, recipe, input) =>
      using(model.compare(recipe, request.sample), async (comparison) => {
        const job = await drive(context, comparison.start(), input);
        return JSON.parse(comparison.finish(job)) as Candidate[];
      });
    return withModel(context, request, compare, { comparing: true });
  },

  preview(context, request) {
    return withModel(context, request, (model, recipe, input) =>
      using(model.preview(recipe, request.tensor), async (preview) => {
        const data = await withPlan(preview.plan(), (plan, report) =>
          runInMemory(context, plan, input, report.outputBytes),
        );
        return { data, columns: preview.columns(), groupSize: preview.groupSize() };
      }),
    );
  },

  quantizeModel(context, request) {
    if (request.runsModel) return quantizeCalibrated(context, request);
    return withModel(context, request, (model, recipe, input) =>
      using(model.quantize(recipe, request.mayBeFolder), (set) => {
        const { isFolder } = formOf(recipe, request);
        const targets = toOutcomes(set.outcomes(), recipe).flatMap((outcome) => targetsOf(outcome, isFolder));
        return writeTo(context, input, targets, request.destinations, async (output) => {
          const job = await drive(context, set.start(request.measure), input, output);
          return toOutcomes(set.finish(job), recipe);
        });
      }),
    );
  },

  dequantizeModel(context, request) {
    const warnings = context.wasm.checkDequantizedName(request.outputName ?? "");
    return withInput(context, request, async (input) => {
      const model = await open(context, input, ["fewbits"]);
      return withPlan(model.dequantize(request.options), (plan, report) =>
        writeTo(context, input, targetsOf(report, false), request.destinations, async (output) =>
          warned(await run(context, plan, input, output), warnings),
        ),
      );
    });
  },
};

function quantizeCalibrated(
  context: Context,
  request: Request<"quantizeModel">,
): Promise<Written<Outcome[]>> {
  return withModel(context, request, (model, recipe, input) =>
    withCalibration(context, request, { model, recipe, input }, async (calibration) => {
      await survey(context, calibration, input);
      const targets = toOutcomes(calibration.outcomes(), recipe).flatMap((outcome) =>
        targetsOf(outcome, false),
      );
      return writeTo(context, input, targets, request.destinations, async (output) =>
        toOutcomes(await finish(context, calibration.start(request.measure), input, output), recipe),
      );
    }),
  );
}

function formOf(recipe: Recipe, { mayBeFolder = false }: Pick<Planning, "mayBeFolder">): OutputForm {
  return JSON.parse(recipe.outputForm(mayBeFolder)) as OutputForm;
}

function toOutcomes(json: string, recipe: Recipe): Outcome[] {
  return (JSON.parse(json) as Outcome[]).map((outcome) => warned(outcome, recipe.warnings()));
}

/** Adds the warnings about the call itself, which are a list in JSON. */
function warned<T extends Report>(report: T, warnings: string): T {
  return { ...report, warnings: [...(JSON.parse(warnings) as string[]), ...report.warnings] };
}

/** Gives the last `wanted` bytes of an output of `size` bytes. */
async function runInMemory(
  context: Context,
  plan: Plan,
  input: Input,
  size: number,
  wanted = size,
): Promise<ArrayBuffer> {
  const data = new ArrayBuffer(wanted);
  await run(context, plan, input, bufferOutput(data, size));
  return data;
}

function writeTo<Result>(
  context: Context,
  input: Input,
  targets: Target[],
  destinations: Destination[],
  fill: (output: Output) => Promise<Result>,
): Promise<Written<Result>> {
  let earlierBytes = 0;
  const create = (target: Target, index: number) => {
    let destination = destinations[index];
    // The caller has made them by an earlier plan.
    if (!destination || destinations.length !== targets.length) throw changed("the model");
    if ("heldBytes" in destination) {
      destination = { ...destination, heldBytes: destination.heldBytes + earlierBytes };
    }
    earlierBytes += target.size;
    return context.host.create(destination, target, input.used);
  };
  return writeFiles(targets, create, fill);
}

async function withInput<T>(
  context: Context,
  reading: Reading,
  use: (input: Input) => Promise<T>,
): Promise<T> {
  const input = new Input(await listSource(context, reading));
  try {
    return await use(input);
  } finally {
    input.close();
  }
}

type UseModel<T> = (model: Model, recipe: Recipe, input: Input) => Promise<T>;

/** Makes the recipe first, because that tells which configs to read. */
function withModel<T>(
  context: Context,
  request: Planning,
  use: UseModel<T>,
  { comparing = false } = {},
): Promise<T> {
  return using(new context.wasm.Recipe(request.recipe, request.outputName), async (recipe) => {
    const formats = comparing
      ? (JSON.parse(recipe.comparedFormats()) as FormatName[])
      : [formOf(recipe, request).format];
    const used = await addFiles(context, request, recipe);
    return withInput(context, request, async (input) => {
      for (const file of used) input.used.add(file);
      const model = await openMerged(context, request, input, formats);
      return use(model, recipe, input);
    });
  });
}

function withPlan<T>(plan: Plan, use: (plan: Plan, report: Report) => Promise<T>): Promise<T> {
  return using(plan, () => use(plan, JSON.parse(plan.report()) as Report));
}
