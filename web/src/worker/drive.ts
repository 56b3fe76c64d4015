// Carries out the reads and writes that the model crate asks for.

import type { Progress, Report } from "../types.js";
import type { Model, Plan, Recipe } from "../wasm/single/fewbits.js";
import type { Input } from "./input.js";
import type { Runtime } from "./load.js";
import type { Output } from "./output.js";

/** How long the worker goes on before it reports progress and looks for a cancellation. */
const SLICE_MS = 40;

export interface Context extends Runtime {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

export async function open({ wasm, signal }: Context, input: Input, recipe: Recipe): Promise<Model> {
  const opener = new wasm.Opener(JSON.stringify(input.files), recipe);
  try {
    for (let extent; (extent = opener.wants());) {
      const [file = 0, offset = 0, length = 0] = extent;
      const bytes = new Uint8Array(length);
      await input.read(file, offset, bytes);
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
  const { wasm, memory, signal } = context;
  const job = new wasm.Job(plan, measure);
  const pause = async (): Promise<void> => {
    context.onProgress(JSON.parse(job.progress()) as Progress);
    await nextTask();
    signal.throwIfAborted();
  };
  try {
    let paused = -Infinity;
    for (let reads; (reads = job.advance());) {
      for (const { file, offset, bytes } of regions(reads, memory)) await input.read(file, offset, bytes);
      for (const { offset, bytes } of regions(job.run(), memory)) await output.write(offset, bytes);
      if (performance.now() - paused > SLICE_MS) {
        await pause();
        paused = performance.now();
      }
    }
    await pause();
  } catch (error) {
    release(job, error);
  }
  return JSON.parse(job.finish()) as Report;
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
