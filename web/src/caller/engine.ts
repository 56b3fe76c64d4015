// The public API. It only passes messages, so the caller's thread never waits for a kernel.

import { invalid } from "../errors.js";
import type { Destination, Reading } from "../protocol/messages.js";
import type * as api from "../public.js";
import { packedData } from "./arrays.js";
import type { Watchers } from "./bridge.js";
import { refuseOthers, toJob, toRecipe, toTensorRequest, withOptionKeys } from "./options.js";
import type { Platform, Store } from "./platform.js";
import { type Call, Queue } from "./queue.js";
import { toReading } from "./sources.js";
import { start } from "./start.js";
import { createCompressor, createLinear } from "./stateful.js";

const MAX_DEFAULT_THREADS = 16;
const MAX_THREADS = 64;

type Written = api.Report & { file?: File };

/** The options of a call on a model, sorted by who needs them. */
interface Sorted<Options> {
  reading: Reading;
  watchers: Watchers;
  rest: Omit<Options, keyof api.SourceOptions | keyof Watchers | "imatrix">;
}

/** A call that writes an output. */
interface Writing {
  /** How to end the name of a file that the engine keeps. */
  extension(call: Call): Promise<string>;
  run(call: Call, output: Destination): Promise<api.Report>;
}

export async function startEngine(platform: Platform, options: api.EngineOptions): Promise<api.Engine> {
  const { threads = Math.min(platform.cores(), MAX_DEFAULT_THREADS) } = options;
  if (!Number.isInteger(threads) || threads < 1 || threads > MAX_THREADS) {
    throw invalid(`threads is ${threads}, but must be a whole number from 1 to ${MAX_THREADS}`);
  }
  const [started, store] = await Promise.all([start(platform, threads), platform.openStore()]);
  return new WorkerEngine(platform, new Queue(platform, started), store);
}

class WorkerEngine implements api.Engine {
  readonly backend: string;
  readonly formats: readonly api.FormatInfo[];
  readonly schemes: readonly api.SchemeInfo[];
  readonly #platform: Platform;
  readonly #queue: Queue;
  readonly #store: Store;

  constructor(platform: Platform, queue: Queue, store: Store) {
    this.#platform = platform;
    this.#queue = queue;
    this.#store = store;
    this.backend = queue.started.backend;
    this.formats = queue.started.formats;
    this.schemes = queue.started.schemes.map(withOptionKeys);
  }

  get threads(): number {
    return this.#queue.started.threads;
  }

  get fallback(): string | undefined {
    return this.#queue.started.fallback;
  }

  async quantize(
    values: Float32Array | Uint16Array,
    { signal, ...options }: api.TensorOptions = {},
  ): Promise<api.PackedTensor> {
    const { report, data } = await this.#queue.call("quantize", toTensorRequest(values, options), { signal });
    const [{ scheme, shape }] = report.tensors as [api.TensorReport & { scheme: api.SchemeName }];
    return { scheme, shape, bytes: new Uint8Array(data) };
  }

  async dequantize(packed: Pick<api.PackedTensor, "bytes">): Promise<Float32Array> {
    const { data } = await this.#queue.call("dequantize", { data: packedData(packed.bytes) });
    return new Float32Array(data);
  }

  async inspect(source: api.Source, options: api.SourceOptions = {}): Promise<api.Inspection> {
    const { reading, watchers, rest } = this.#sort(source, options);
    refuseOthers(rest);
    return this.#queue.call("inspect", reading, watchers);
  }

  async plan(source: api.Source, options: api.JobOptions = {}): Promise<api.Report> {
    const { reading, watchers, rest } = this.#sort(source, options);
    return this.#queue.call("plan", { ...reading, ...toJob(rest) }, watchers);
  }

  async compare(source: api.Source, options: api.CompareOptions = {}): Promise<api.Candidate[]> {
    const { reading, watchers, rest } = this.#sort(source, options);
    const { sample = Infinity, ...recipe } = rest;
    // In this form, it refuses NaN too.
    if (!(sample >= 1)) throw invalid(`sample is ${sample}, but must be a number of values`);
    return this.#queue.call("compare", { ...reading, recipe: toRecipe(recipe), sample }, watchers);
  }

  async preview(source: api.Source, tensor: string, options: api.ModelOptions = {}): Promise<api.Preview> {
    if (typeof tensor !== "string") throw invalid("the tensor must be given by its name");
    const { reading, watchers, rest } = this.#sort(source, options);
    const request = { ...reading, ...toJob(rest), tensor };
    const { data, ...layout } = await this.#queue.call("preview", request, watchers);
    const both = new Float32Array(data);
    const middle = both.length / 2;
    return { before: both.slice(0, middle), after: both.slice(middle), ...layout };
  }

  quantizeModel(source: api.Source, options?: api.JobOptions): Promise<api.Report & { file: File }>;
  async quantizeModel(source: api.Source, options: api.JobOptions = {}): Promise<Written> {
    const { reading, watchers, rest } = this.#sort(source, options);
    const job = toJob(rest);
    return this.#write(options.output, watchers, {
      extension: (call) => call("extension", { recipe: job.recipe }),
      run: (call, output) => call("quantizeModel", { ...reading, ...job, output }),
    });
  }

  dequantizeModel(source: api.Source, options?: api.RestoreOptions): Promise<api.Report & { file: File }>;
  async dequantizeModel(source: api.Source, options: api.RestoreOptions = {}): Promise<Written> {
    const { reading, watchers, rest } = this.#sort(source, options);
    const { dtype, skip = [], output, ...others } = rest;
    refuseOthers(others);
    const request = { ...reading, options: JSON.stringify({ dtype: dtype?.toUpperCase(), skip }) };
    return this.#write(output, watchers, {
      // Decoding has no formats to choose from.
      extension: () => Promise.resolve(".safetensors"),
      run: (call, output) => call("dequantizeModel", { ...request, output }),
    });
  }

  createLinear(
    weights: Float32Array | Pick<api.PackedTensor, "bytes">,
    options: api.LinearOptions = {},
  ): Promise<api.Linear> {
    return createLinear(this.#queue, weights, options);
  }

  createCompressor(options: api.CompressorOptions): Promise<api.Compressor> {
    return createCompressor(this.#queue, options);
  }

  release(file: File): Promise<void> {
    return this.#store.release(file);
  }

  async close(): Promise<void> {
    await this.#queue.close();
    await this.#store.close();
  }

  #sort<Options extends api.SourceOptions & Watchers & Pick<api.ModelOptions, "imatrix">>(
    source: api.Source,
    options: Options,
  ): Sorted<Options> {
    const { signal, onProgress, revision, token, endpoint, imatrix, ...rest } = options;
    const reading = toReading(this.#platform, source, { revision, token, endpoint, imatrix });
    return { reading, watchers: { signal, onProgress }, rest };
  }

  /** Writes to `output`, or without one to a file that the engine keeps. */
  #write(output: api.Output | undefined, watchers: Watchers, writing: Writing): Promise<Written> {
    return this.#queue.inTurn(watchers, async (call) => {
      const write = (destination: Destination): Promise<api.Report> => writing.run(call, destination);
      if (output !== undefined) return this.#store.writeTo(output, write);
      const extension = await writing.extension(call);
      const { result, file } = await this.#store.keep(extension, write);
      return { ...result, file };
    });
  }
}
