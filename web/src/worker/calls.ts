// What the worker does for each call.

import { invalid } from "../options.js";
import type { Answer, Calls, Recipe as Options, Request } from "../protocol.js";
import type { Report } from "../types.js";
import type { Plan, Recipe } from "../wasm/single/fewbits.js";
import { type Context, open, run, using } from "./drive.js";
import { BlobInput, type Input, bufferInput } from "./input.js";
import { bufferOutput, writeFile } from "./output.js";

export type JobName = Exclude<keyof Calls, "start">;

export const calls: {
  [Name in JobName]: (context: Context, request: Request<Name>) => Promise<Answer<Name>>;
} = {
  quantize(context, { data, dtype, shape, recipe }) {
    return withRecipe(context, recipe, (recipe) =>
      withPlan(context.wasm.Plan.forTensor(JSON.stringify([dtype, shape]), recipe), async (plan, report) => {
        const packed = new ArrayBuffer(report.outputBytes);
        await run(context, plan, bufferInput(data), bufferOutput(packed, report.outputBytes), false);
        return { report, data: packed };
      }),
    );
  },

  async dequantize(context, { data }) {
    const input = bufferInput(data);
    const model = await withRecipe(context, { json: "{}" }, (recipe) => open(context, input, recipe));
    return withPlan(model.dequantize(), async (plan, { tensors, outputBytes }) => {
      const [tensor, ...others] = tensors;
      if (tensor?.dtype !== "F32" || others.length > 0)
        throw invalid("these bytes do not hold exactly one float tensor");
      const values = new ArrayBuffer(tensor.outputBytes);
      await run(context, plan, input, bufferOutput(values, outputBytes), false);
      return { data: values };
    });
  },

  plan(context, request) {
    return withModel(context, request, (_, report) => Promise.resolve(report));
  },

  quantizeModel(context, request) {
    return withModel(context, request, (plan, { outputBytes }, input) =>
      writeFile(request.output, outputBytes, (output) => run(context, plan, input, output, request.measure)),
    );
  },
};

async function withModel<T>(
  context: Context,
  { files, recipe }: Request<"plan">,
  use: (plan: Plan, report: Report, input: Input) => Promise<T>,
): Promise<T> {
  const input = new BlobInput(files);
  try {
    const plan = await withRecipe(context, recipe, async (recipe) =>
      (await open(context, input, recipe)).quantize(recipe),
    );
    return await withPlan(plan, (plan, report) => use(plan, report, input));
  } finally {
    input.close();
  }
}

async function withRecipe<T>(
  { wasm }: Context,
  { json, imatrix }: Options,
  use: (recipe: Recipe) => Promise<T>,
): Promise<T> {
  let bytes: Uint8Array | undefined;
  if (imatrix) {
    bytes = new Uint8Array(Math.min(imatrix.blob.size, wasm.Recipe.imatrixBytes()));
    const input = new BlobInput([imatrix]);
    await input.read(0, 0, bytes).finally(() => {
      input.close();
    });
  }
  return using(new wasm.Recipe(json, imatrix?.name, bytes), async (recipe) => use(recipe));
}

function withPlan<T>(plan: Plan, use: (plan: Plan, report: Report) => Promise<T>): Promise<T> {
  return using(plan, () => use(plan, JSON.parse(plan.report()) as Report));
}
