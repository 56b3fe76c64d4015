// Carries out the reads and writes that the model crate asks for.

import type { Progress, Report } from "../types/results.js";
import type { Job, Model, Plan } from "../wasm/single/fewbits.js";
import type { Context } from "./host.js";
import type { Input } from "./input.js";
import type { Output } from "./output.js";

/** How long the worker goes on before it reports progress and looks for a cancellation. */
const SLICE_MS = 40;

/** `formats` are those whose configs are needed, with spaces between them. */
export async function open({ wasm, signal }: Context, input: Input, formats?: string): Promise<Model> {
  const { files, chosen, folder } = input.listing;
  const opener = new wasm.Opener(
    JSON.stringify({ files: files.map(({ name, size }) => ({ name, size })), chosen, folder }),
    formats,
  );
  try {
    for (let extent; (extent = opener.wants());) {
      const [file = 0, offset = 0, length = 0] = extent;
      const bytes = await input.header(file, offset, length);
      signal.throwIfAborted();
      opener.feed(bytes);
    }
  } catch (error) {
    release(opener, error);
  }
  return opener.finish();
}

export async function run(
  context: Context,
  plan: Plan,
  input: Input,
  output: Output,
  measure: boolean,
): Promise<Report> {
  return JSON.parse((await drive(context, plan.start(measure), input, output)).finish()) as Report;
}

/** Runs every step, and gives the job back to be finished. */
export async function drive(context: Context, job: Job, input: Input, output?: Output): Promise<Job> {
  const { memory, signal } = context;
  const pause = async (): Promise<void> => {
    context.onProgress(JSON.parse(job.progress()) as Progress);
    await nextTask();
    signal.throwIfAborted();
  };
  try {
    let paused = -Infinity;
    for (let reads; (reads = job.advance());) {
      for (const { file, offset, bytes } of regions(reads, memory))
        await input.file(file).read(offset, bytes);
      for (const { file, offset, bytes } of regions(job.run(), memory))
        await output?.write(file, offset, bytes);
      if (performance.now() - paused > SLICE_MS) {
        await pause();
        paused = performance.now();
      }
    }
    await pause();
  } catch (error) {
    release(job, error);
  }
  return job;
}

/** Frees an object of the module's when `use` has ended. */
export async function using<Owned extends { free(): void }, T>(
  object: Owned,
  use: (object: Owned) => Promise<T>,
): Promise<T> {
  const result = await use(object).catch((error: unknown) => release(object, error));
  object.free();
  return result;
}

/** Frees an object and throws the error again. After a trap the module must not be entered at all. */
function release(object: { free(): void }, error: unknown): never {
  if (!(error instanceof WebAssembly.RuntimeError)) object.free();
  throw error;
}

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
