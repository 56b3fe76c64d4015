// Carries out the reads and writes that the model crate asks for.

import type { Output } from "../io/output.js";
import type { FormatName } from "../types/options.js";
import type { Progress } from "../types/progress.js";
import type { Report } from "../types/results.js";
import type { Job, Model, Opener, Plan } from "../wasm/single/fewbits.js";
import type { Context } from "./context.js";
import type { Input } from "./input.js";
import { freeAndThrow } from "./owned.js";

/** How long the worker goes on before it reports progress and looks for a cancellation. */
const SLICE_MS = 40;

type Driven = Pick<Job, "advance" | "run" | "progress" | "free">;

/** Reads the headers, and the configs that `formats` need. */
export async function open(context: Context, input: Input, formats: FormatName[] = []): Promise<Model> {
  const model = new context.wasm.Model(await feed(context, input, { formats, isTokenizer: false }));
  try {
    for (const [graph, data] of JSON.parse(model.externalData()) as [number, number][]) {
      const graphFile = input.file(graph);
      await input.file(data).checkBeside?.(graphFile);
    }
  } catch (error) {
    freeAndThrow(model, error);
  }
  return model;
}

/** Gives an opener that has all the bytes that it wants. */
export async function feed(
  { wasm, signal }: Context,
  input: Input,
  sought: { formats: FormatName[]; isTokenizer: boolean },
): Promise<Opener> {
  const { chosen, folder, id } = input.listing;
  const files = input.listing.files.map(({ name, size }) => ({ name, size }));
  const opener = new wasm.Opener(JSON.stringify({ files, chosen, folder, id, ...sought }));
  try {
    for (let extent = opener.wants(); extent; extent = opener.wants()) {
      const [file = 0, offset = 0, length = 0] = extent;
      const bytes = await input.header(file, offset, length);
      signal.throwIfAborted();
      opener.feed(bytes);
    }
  } catch (error) {
    freeAndThrow(opener, error);
  }
  return opener;
}

export async function run(context: Context, plan: Plan, input: Input, output: Output): Promise<Report> {
  const job = await drive(context, plan.start(), input, output);
  return JSON.parse(job.finish()) as Report;
}

/** Runs every step, and gives the job back to be finished. */
export async function drive<Work extends Driven>(
  context: Context,
  job: Work,
  input: Input,
  output?: Output,
): Promise<Work> {
  const { memory, signal } = context;
  const pause = async (): Promise<void> => {
    context.onProgress(JSON.parse(job.progress()) as Progress);
    await nextTask();
    signal.throwIfAborted();
  };
  try {
    const checkUnchanged = await input.watch();
    let lastPause = -Infinity;
    for (let reads = job.advance(); reads; reads = job.advance()) {
      for (const { file, offset, bytes } of regions(reads, memory)) {
        await input.file(file).read(offset, bytes);
      }
      const writes = await runStep(job, checkUnchanged);
      for (const { file, offset, bytes } of regions(writes, memory)) await output?.write(file, offset, bytes);
      if (performance.now() - lastPause > SLICE_MS) {
        await pause();
        lastPause = performance.now();
      }
    }
    await checkUnchanged();
    await pause();
  } catch (error) {
    freeAndThrow(job, error);
  }
  return job;
}

/** Values that cannot be encoded may be those of a file that is being rewritten, which is then the fault to name. */
async function runStep(job: Driven, checkUnchanged: () => Promise<void>): Promise<Float64Array> {
  try {
    return job.run();
  } catch (error) {
    if (!(error instanceof WebAssembly.RuntimeError)) await checkUnchanged();
    throw error;
  }
}

/** Reads a list of regions, as `web/crate/job.rs` describes it. */
function* regions(
  numbers: Float64Array,
  memory: WebAssembly.Memory,
): Generator<{ file: number; offset: number; bytes: Uint8Array }> {
  for (let start = 0; start < numbers.length; start += 4) {
    const [file = 0, offset = 0, length = 0, address = 0] = numbers.subarray(start, start + 4);
    yield { file, offset, bytes: new Uint8Array(memory.buffer, address, length) };
  }
}

const channel = new MessageChannel();

/** Lets messages in. A timer would do, but is slowed down in a background tab. */
function nextTask(): Promise<unknown> {
  return new Promise((resolve) => {
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });
}
