// What the worker does for each call on a tensor or a model.

import { invalid } from "../errors.js";
import { bufferOutput, writeFile } from "../io/output.js";
import { type Readable, readPart } from "../io/readable.js";
import type { Calls, Destination, Planning, Reading, Written } from "../protocol/messages.js";
import type { FormatName } from "../types/options.js";
import type { Candidate, Inspection, Report } from "../types/results.js";
import type { Model, Plan, Recipe } from "../wasm/single/fewbits.js";
import { openMerged } from "./base.js";
import type { Context, Handlers } from "./context.js";
import { drive, open, run } from "./drive.js";
import { Input } from "./input.js";
import { using } from "./owned.js";
import { listSource, openEntry, parseLink } from "./source.js";
import { statefulCalls } from "./stateful.js";

export const calls: Handlers<Exclude<keyof Calls, "start">> = {
  ...statefulCalls,

  quantize(context, request) {
    const { Plan, Recipe } = context.wasm;
    const tensor = JSON.stringify({ dtype: request.dtype, shape: request.shape });
    return using(new Recipe(request.recipe), async (recipe) =>
      withPlan(Plan.forTensor(tensor, recipe), async (plan, report) => {
        const data = await runInMemory(context, plan, Input.of(request.data), report.outputBytes);
        return { report, data };
      }),
    );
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
      Promise.resolve({ isFolder: recipe.writesFolder(request.mayBeFolder), extension: recipe.extension() }),
    );
  },

  plan(context, request) {
    return withModel(context, request, (model, recipe) =>
      withPlan(model.quantize(recipe, request.mayBeFolder), (_, report) =>
        Promise.resolve(warned(report, recipe.warnings())),
      ),
    );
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
    return withModel(context, request, async (model, recipe, input) => {
      const plan = model.quantize(recipe, request.mayBeFolder);
      const report = await runInto(context, plan, input, request.output, { measure: request.measure });
      return warned(report, recipe.warnings());
    });
  },

  dequantizeModel(context, request) {
    const warnings = context.wasm.checkDequantizedName(request.outputName ?? "");
    return withInput(context, request, async (input) => {
      const model = await open(context, input, ["fewbits"]);
      const plan = model.dequantize(request.options);
      return warned(await runInto(context, plan, input, request.output, { measure: false }), warnings);
    });
  },
};

/** Adds the warnings about the call itself, which are a list in JSON. */
function warned(report: Written, warnings: string): Written {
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
  await run(context, plan, input, bufferOutput(data, size), { measure: false });
  return data;
}

function runInto(
  context: Context,
  plan: Plan,
  input: Input,
  destination: Destination,
  options: { measure: boolean },
): Promise<Written> {
  return withPlan(plan, (plan, report) =>
    writeFile(
      () => context.host.create(destination, report, input.used),
      (output) => run(context, plan, input, output, options),
    ),
  );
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
    const imatrix = await addImatrix(context, request, recipe);
    const formats = JSON.parse(recipe.formats(comparing)) as FormatName[];
    return withInput(context, request, async (input) => {
      if (imatrix) input.used.add(imatrix);
      const model = await openMerged(context, request, input, formats);
      return use(model, recipe, input);
    });
  });
}

async function addImatrix(context: Context, reading: Reading, recipe: Recipe): Promise<Readable | undefined> {
  if (!reading.imatrix) return undefined;
  const file = await openEntry(context, reading, reading.imatrix);
  const length = Math.min(file.size, context.wasm.Recipe.imatrixBytes());
  const bytes = await readPart(file, 0, length).finally(() => file.close?.());
  recipe.setImatrix(file.name, bytes);
  return file;
}

function withPlan<T>(plan: Plan, use: (plan: Plan, report: Report) => Promise<T>): Promise<T> {
  return using(plan, () => use(plan, JSON.parse(plan.report()) as Report));
}
