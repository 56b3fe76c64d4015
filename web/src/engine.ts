// The public API. It only passes messages, so the caller's thread never waits for a kernel.

import type { Watchers } from "./bridge.js";
import { invalid } from "./errors.js";
import { packedData, refuseOthers, toRecipe, toTensorRequest, withOptionKeys } from "./options.js";
import type { Platform, Store } from "./platform.js";
import type { Destination, Reading } from "./protocol.js";
import type * as api from "./public.js";
import { type Call, Queue } from "./queue.js";
import { toReading } from "./sources.js";
import { start } from "./start.js";
import { createCompressor, createLinear } from "./stateful.js";

type Written = api.Report & { file?: File };

export async function startEngine(platform: Platform, options: api.EngineOptions): Promise<api.Engine> {
  const { threads = Math.min(platform.cores(), 16) } = options;
  if (!Number.isInteger(threads) || threads < 1 || threads > 64) {
    throw invalid(`threads is ${threads}, but must be a whole number from 1 to 64`);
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
    [this.#platform, this.#queue, this.#store] = [platform, queue, store];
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
    return new Float32Array((await this.#queue.call("dequantize", { data: packedData(packed.bytes) })).data);
  }

  async inspect(source: api.Source, options: api.SourceOptions = {}): Promise<api.Inspection> {
    const [reading, watchers, rest] = this.#split(source, options);
    refuseOthers(rest);
    return this.#queue.call("inspect", reading, watchers);
  }

  async plan(source: api.Source, options: api.JobOptions = {}): Promise<api.Report> {
    const [reading, watchers, rest] = this.#split(source, options);
    return this.#queue.call("plan", { ...reading, ...this.#job(rest) }, watchers);
  }

  async compare(source: api.Source, options: api.CompareOptions = {}): Promise<api.Candidate[]> {
    const [reading, watchers, { sample = Infinity, ...rest }] = this.#split(source, options);
    if (!(sample >= 1)) throw invalid(`sample is ${sample}, but must be a number of values`);
    return this.#queue.call("compare", { ...reading, recipe: toRecipe(rest), sample }, watchers);
  }

  async preview(source: api.Source, tensor: string, options: api.ModelOptions = {}): Promise<api.Preview> {
    if (typeof tensor !== "string") throw invalid("the tensor must be given by its name");
    const [reading, watchers, rest] = this.#split(source, options);
    const { data, ...layout } = await this.#queue.call(
      "preview",
      { ...reading, recipe: this.#job(rest).recipe, tensor },
      watchers,
    );
    const both = new Float32Array(data);
    return { before: both.slice(0, both.length / 2), after: both.slice(both.length / 2), ...layout };
  }

  quantizeModel(source: api.Source, options?: api.JobOptions): Promise<api.Report & { file: File }>;
  async quantizeModel(source: api.Source, options: api.JobOptions = {}): Promise<Written> {
    const [reading, watchers, rest] = this.#split(source, options);
    const { extension, ...job } = this.#job(rest);
    return this.#write(options.output, extension, watchers, (call, output) =>
      call("quantizeModel", { ...reading, ...job, output }),
    );
  }

  dequantizeModel(source: api.Source, options?: api.RestoreOptions): Promise<api.Report & { file: File }>;
  async dequantizeModel(source: api.Source, options: api.RestoreOptions = {}): Promise<Written> {
    const [reading, watchers, { dtype, skip = [], output, ...rest }] = this.#split(source, options);
    refuseOthers(rest);
    const request = { ...reading, options: JSON.stringify([dtype?.toUpperCase(), skip]) };
    return this.#write(output, ".safetensors", watchers, (call, output) =>
      call("dequantizeModel", { ...request, output }),
    );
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

  /** What is read, who watches, and the other options. */
  #split<Options extends api.SourceOptions & Watchers & Pick<api.ModelOptions, "imatrix">>(
    source: api.Source,
    options: Options,
  ): [Reading, Watchers, Omit<Options, keyof api.SourceOptions | keyof Watchers | "imatrix">] {
    const { signal, onProgress, revision, token, endpoint, imatrix, ...rest } = options;
    return [
      toReading(this.#platform, source, { revision, token, endpoint, imatrix }),
      { signal, onProgress },
      rest,
    ];
  }

  #job({ output, measure = true, ...options }: api.JobOptions): {
    recipe: string;
    measure: boolean;
    zipped: boolean;
    extension: string;
  } {
    const name = String(typeof output === "string" ? output : output?.name).toLowerCase();
    const format = options.format ?? this.formats.find(({ extension }) => name.endsWith(extension))?.name;
    const scheme = this.schemes.find(({ name }) =>
      [options.scheme, `${options.scheme ?? ""}_m`].includes(name),
    );
    const chosen = this.formats.find(({ name, schemes }) =>
      format ? name === format : !scheme || schemes.includes(scheme.name),
    );
    const zipped = typeof output !== "string" || name.endsWith(".zip");
    return { recipe: toRecipe({ ...options, format }), measure, zipped, extension: chosen?.extension ?? "" };
  }

  #write(
    output: api.Output | undefined,
    extension: string,
    watchers: Watchers,
    job: (call: Call, output: Destination) => Promise<api.Report>,
  ): Promise<Written> {
    return this.#queue.inTurn(watchers, async (call) => {
      const write = (destination: Destination): Promise<api.Report> => job(call, destination);
      if (output !== undefined) return this.#store.writeTo(output, write);
      const [report, file] = await this.#store.keep(extension, write);
      return { ...report, file };
    });
  }
}
