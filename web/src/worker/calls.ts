// What the worker does for each call.

import { invalid } from "../errors.js";
import { readPart } from "../io/readable.js";
import type { Answer, Calls, Destination, Reading, Request } from "../protocol.js";
import type { Candidate, Inspection, Report } from "../types/results.js";
import type { Model, Plan, Recipe } from "../wasm/single/fewbits.js";
import { drive, open, run, using } from "./drive.js";
import type { Context } from "./host.js";
import { Input, openEntry } from "./input.js";
import { bufferOutput, writeFile } from "./output.js";
import { statefulCalls } from "./stateful.js";

export type Handlers<Names extends keyof Calls> = {
  [Name in Names]: (context: Context, request: Request<Name>) => Promise<Answer<Name>> | Answer<Name>;
};

export const calls: Handlers<Exclude<keyof Calls, "start">> = {
  ...statefulCalls,

  quantize(context, { data, dtype, shape, recipe }) {
    const { Plan, Recipe } = context.wasm;
    return using(new Recipe(recipe), async (recipe) =>
      withPlan(Plan.forTensor(JSON.stringify([dtype, shape]), recipe), async (plan, report) => {
        return { report, data: await runInMemory(context, plan, Input.of(data), report.outputBytes) };
      }),
    );
  },

  async dequantize(context, { data }) {
    const input = Input.of(data);
    return withPlan(
      (await open(context, input)).dequantize('["F32", []]'),
      async (plan, { tensors, outputBytes }) => {
        const [tensor, ...others] = tensors;
        if (tensor?.dtype !== "F32" || others.length > 0)
          throw invalid("these bytes do not hold exactly one float tensor");
        return { data: await runInMemory(context, plan, input, outputBytes, tensor.outputBytes) };
      },
    );
  },

  inspect(context, request) {
    return withInput(
      context,
      request,
      async (input) => JSON.parse((await open(context, input)).inspect()) as Inspection,
    );
  },

  plan(context, request) {
    return withModel(context, request, (model, recipe) =>
      withPlan(model.quantize(recipe, request.zipped), (_, report) => Promise.resolve(report)),
    );
  },

  compare(context, request) {
    return withModel(context, request, (model, recipe, input) =>
      using(model.compare(recipe, request.sample), async (comparison) => {
        return JSON.parse(comparison.finish(await drive(context, comparison.start(), input))) as Candidate[];
      }),
    );
  },

  preview(context, request) {
    return withModel(context, request, (model, recipe, input) =>
      using(model.preview(recipe, request.tensor), async (preview) => ({
        data: await withPlan(preview.plan(), (plan, { outputBytes }) =>
          runInMemory(context, plan, input, outputBytes),
        ),
        columns: preview.columns(),
        groupSize: preview.groupSize(),
      })),
    );
  },

  quantizeModel(context, request) {
    const { zipped, output, measure } = request;
    return withModel(context, request, (model, recipe, input) =>
      runInto(context, model.quantize(recipe, zipped), input, output, measure),
    );
  },

  dequantizeModel(context, request) {
    return withInput(context, request, async (input) => {
      const plan = (await open(context, input, "fewbits")).dequantize(request.options);
      return runInto(context, plan, input, request.output, false);
    });
  },
};

/** Gives the last `wanted` bytes of the output. */
async function runInMemory(
  context: Context,
  plan: Plan,
  input: Input,
  size: number,
  wanted = size,
): Promise<ArrayBuffer> {
  const data = new ArrayBuffer(wanted);
  await run(context, plan, input, bufferOutput(data, size), false);
  return data;
}

function runInto(
  context: Context,
  plan: Plan,
  input: Input,
  destination: Destination,
  measure: boolean,
): Promise<Report> {
  return withPlan(plan, (plan, report) =>
    writeFile(
      () => context.host.create(destination, report, input),
      (output) => run(context, plan, input, output, measure),
    ),
  );
}

async function withInput<T>(
  context: Context,
  reading: Reading,
  use: (input: Input) => Promise<T>,
): Promise<T> {
  const input = await Input.open(context, reading);
  return use(input).finally(() => {
    input.close();
  });
}

async function withModel<T>(
  context: Context,
  request: Reading & { recipe: string },
  use: (model: Model, recipe: Recipe, input: Input) => Promise<T>,
): Promise<T> {
  const { Recipe } = context.wasm;
  const imatrix = request.imatrix && (await openEntry(context, request, request.imatrix));
  const bytes =
    imatrix &&
    (await readPart(imatrix, 0, Math.min(imatrix.size, Recipe.imatrixBytes())).finally(() =>
      imatrix.close?.(),
    ));
  return using(new Recipe(request.recipe, imatrix?.name, bytes), (recipe) =>
    withInput(context, request, async (input) =>
      use(await open(context, input, recipe.formats("sample" in request)), recipe, input),
    ),
  );
}

function withPlan<T>(plan: Plan, use: (plan: Plan, report: Report) => Promise<T>): Promise<T> {
  return using(plan, () => use(plan, JSON.parse(plan.report()) as Report));
}
