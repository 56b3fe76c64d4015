// The public API. It only passes messages, so the caller's thread never waits for a kernel.

import { invalid } from "../errors.js";
import type { Reading } from "../protocol/messages.js";
import type * as api from "../public.js";
import { checkOptions, fromArguments, toWatchers } from "./arguments.js";
import { packedTensor } from "./arrays.js";
import type { Watchers } from "./bridge.js";
import { ASYNC_DISPOSE } from "./dispose.js";
import {
  refuseOthers,
  toComparison,
  toEvaluation,
  toJob,
  toRestoring,
  toTensorRequest,
  withOptionKeys,
} from "./options.js";
import { dequantizeInto, quantizeInto, toReport } from "./outputs.js";
import type { Platform, Store } from "./platform.js";
import { Queue } from "./queue.js";
import { type Places, toHub, toReading } from "./sources.js";
import { start } from "./start.js";
import { createCompressor, createLinear } from "./stateful.js";

const MAX_DEFAULT_THREADS = 16;
const MAX_THREADS = 64;

type ModelCallOptions = api.SourceOptions &
  Watchers &
  Pick<api.ModelOptions, "base" | "imatrix" | "tokenizer" | "chatTemplate" | "ids">;

type Written = api.Report & Partial<api.Kept>;

/** Those of the options that are neither about the source nor about watching the call. */
type Rest<Options> = Options extends unknown ? Omit<Options, keyof ModelCallOptions> : never;

export async function startEngine(platform: Platform, options: api.EngineOptions): Promise<api.Engine> {
  const { threads = Math.min(platform.cores(), MAX_DEFAULT_THREADS) } = checkOptions(options);
  if (!Number.isInteger(threads) || threads < 1 || threads > MAX_THREADS) {
    throw fromArguments(() =>
      invalid(`threads is ${threads}, but must be a whole number from 1 to ${MAX_THREADS}`),
    );
  }
  const [started, store] = await Promise.all([start(platform, threads), platform.openStore()]);
  return new WorkerEngine(platform, new Queue(platform, started), store);
}

class WorkerEngine implements api.Engine {
  readonly backend: string;
  readonly formats: readonly api.FormatInfo[];
  readonly schemes: readonly api.SchemeInfo[];
  readonly preTokenizers: readonly string[];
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
    this.preTokenizers = queue.started.preTokenizers;
  }

  get threads(): number {
    return this.#queue.started.threads;
  }

  get fallback(): string | undefined {
    return this.#queue.started.fallback;
  }

  async quantize(
    values: Float32Array | Uint16Array,
    options: api.TensorOptions = {},
  ): Promise<api.PackedTensor> {
    const { signal, ...rest } = checkOptions(options);
    const request = fromArguments(() => toTensorRequest(values, rest));
    const { report, data } = await this.#queue.call("quantize", request, toWatchers({ signal }));
    const [{ scheme, shape }] = report.tensors as [api.TensorReport & { scheme: api.SchemeName }];
    return { scheme, shape, bytes: new Uint8Array(data) };
  }

  async dequantize(packed: Pick<api.PackedTensor, "bytes">): Promise<Float32Array> {
    const { data } = await this.#queue.call("dequantize", { data: packedTensor(packed) });
    return new Float32Array(data);
  }

  async parseLink(
    text: string,
    options: Pick<api.SourceOptions, "endpoint"> = {},
  ): Promise<api.ModelLink | null> {
    if (typeof text !== "string") throw invalid("the link must be a string");
    const { endpoint } = toHub(this.#platform, checkOptions(options));
    return this.#queue.call("parseLink", { text, endpoint });
  }

  async inspect(
    source: api.Source,
    options: api.SourceOptions & api.ProgressOptions = {},
  ): Promise<api.Inspection> {
    const { request, watchers } = this.#prepare(source, options, (rest) => {
      refuseOthers(rest);
      return {};
    });
    return this.#queue.call("inspect", request, watchers);
  }

  plan(source: api.Source, options: api.SetOptions): Promise<api.Outcome[]>;
  plan(source: api.Source, options?: api.JobOptions): Promise<api.Report>;
  async plan(
    source: api.Source,
    options: api.JobOptions | api.SetOptions = {},
  ): Promise<api.Report | api.Outcome[]> {
    const { request, watchers } = this.#prepare(source, options, toJob, textOfJob);
    const outcomes = await this.#queue.call("plan", request, watchers);
    return Array.isArray(options.scheme) ? outcomes : toReport(outcomes);
  }

  async compare(source: api.Source, options: api.CompareOptions = {}): Promise<api.Candidate[]> {
    const { request, watchers } = this.#prepare(source, options, toComparison);
    return this.#queue.call("compare", request, watchers);
  }

  async preview(
    source: api.Source,
    tensor: string,
    options: api.ModelOptions & api.ProgressOptions = {},
  ): Promise<api.Preview> {
    if (typeof tensor !== "string") throw invalid("the tensor must be given by its name");
    const { request, watchers } = this.#prepare(source, options, (rest) => ({
      recipe: toJob(rest).recipe,
      tensor,
    }));
    const { data, ...layout } = await this.#queue.call("preview", request, watchers);
    const both = new Float32Array(data);
    const middle = both.length / 2;
    return { before: both.slice(0, middle), after: both.slice(middle), ...layout };
  }

  quantizeModel(source: api.Source, options: api.SetOptions): Promise<(api.Outcome & api.Kept)[]>;
  quantizeModel(source: api.Source, options?: api.JobOptions): Promise<api.Report & api.Kept>;
  async quantizeModel(
    source: api.Source,
    options: api.JobOptions | api.SetOptions = {},
  ): Promise<Written | Written[]> {
    const { request, watchers } = this.#prepare(source, options, toJob, textOfJob);
    // The caller may change its object while the call waits.
    const own = { ...options, scheme: structuredClone(options.scheme) } as typeof options;
    const outcomes = await this.#queue.inTurn(watchers, (call) =>
      quantizeInto(this.#store, call, request, own),
    );
    return Array.isArray(own.scheme) ? outcomes : toReport(outcomes);
  }

  async evaluate(source: api.Source, file: api.Source, options: api.EvaluateOptions = {}): Promise<api.Loss> {
    if ((file as unknown) === undefined) throw invalid("evaluate takes the source, and then the GGUF file");
    const { request, watchers } = this.#prepare(source, options, toEvaluation, ({ text }) => ({
      text,
      evaluated: file,
    }));
    return this.#queue.call("evaluate", request, watchers);
  }

  dequantizeModel(source: api.Source, options?: api.RestoreOptions): Promise<api.Report & { file: File }>;
  async dequantizeModel(source: api.Source, options: api.RestoreOptions = {}): Promise<Written> {
    const { request, watchers } = this.#prepare(source, options, toRestoring);
    const { output } = options;
    return this.#queue.inTurn(watchers, (call) =>
      dequantizeInto(this.#store, output, (destinations) =>
        call("dequantizeModel", { ...request, destinations }),
      ),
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

  [ASYNC_DISPOSE](): Promise<void> {
    return this.close();
  }

  /** Reads the arguments of a call on a model. `toRequest` gets the options that are the call's own. */
  #prepare<Options extends ModelCallOptions, Own>(
    source: api.Source,
    options: Options,
    toRequest: (rest: Rest<Options>) => Own,
    ownPlaces?: (options: Options) => Places,
  ): { request: Reading & Own; watchers: Watchers } {
    return fromArguments(() => {
      const { signal, onProgress, revision, token, endpoint, ...others } = checkOptions(options);
      const { base, imatrix, tokenizer, chatTemplate, ids, ...rest } = others;
      const places = {
        revision,
        token,
        endpoint,
        base,
        imatrix,
        tokenizer,
        chatTemplate,
        ids,
        ...ownPlaces?.(options),
      };
      const request = { ...toReading(this.#platform, source, places), ...toRequest(rest as Rest<Options>) };
      return { request, watchers: toWatchers({ signal, onProgress }) };
    });
  }
}

function textOfJob({ calibrationText }: api.JobOptions | api.SetOptions): Places {
  return { text: calibrationText };
}
