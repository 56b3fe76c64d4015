// The public API. It only passes messages, so the page never waits for a kernel.

import type { Watchers } from "./bridge.js";
import { FewbitsError } from "./errors.js";
import { invalid, toFiles, toRecipe, toTensorRequest, withOptionKeys } from "./options.js";
import type { Answer, Calls, Destination, Request } from "./protocol.js";
import { Scratch, sweep } from "./scratch.js";
import { type Started, start } from "./start.js";
import type * as api from "./types.js";

const CLOSED = { code: "closed", message: "the engine is closed" } as const;

/** Starts the workers. Only the WebAssembly module that they use is fetched. */
export async function createEngine(options: api.EngineOptions = {}): Promise<api.Engine> {
  const { threads = Math.min(navigator.hardwareConcurrency, 16) } = options;
  if (!Number.isInteger(threads) || threads < 1 || threads > 64) {
    throw invalid(`threads is ${threads}, but must be a whole number from 1 to 64`);
  }
  const [started] = await Promise.all([start(threads), sweep()]);
  return new WorkerEngine(started);
}

class WorkerEngine implements api.Engine {
  readonly backend: string;
  readonly formats: readonly api.FormatInfo[];
  readonly schemes: readonly api.SchemeInfo[];
  readonly #scratch = new Scratch();
  readonly #closing = new AbortController();
  #started: Started;
  /** Settles when every call so far has. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(started: Started) {
    this.#started = started;
    this.backend = started.backend;
    this.formats = started.formats;
    this.schemes = started.schemes.map(withOptionKeys);
  }

  get threads(): number {
    return this.#started.threads;
  }

  get fallback(): string | undefined {
    return this.#started.fallback;
  }

  async quantize(
    values: Float32Array | Uint16Array,
    options: api.TensorOptions = {},
  ): Promise<api.PackedTensor> {
    const request = toTensorRequest(values, options);
    const { report, data } = await this.#inTurn(undefined, (signal) =>
      this.#call("quantize", request, { signal }),
    );
    const [{ scheme, shape }] = report.tensors as [api.TensorReport & { scheme: api.TensorSchemeName }];
    return { scheme, shape, bytes: new Uint8Array(data) };
  }

  async dequantize(packed: Pick<api.PackedTensor, "bytes">): Promise<Float32Array> {
    if (!(packed.bytes instanceof Uint8Array))
      throw invalid("the packed tensor must have its bytes in a Uint8Array");
    const request = { data: packed.bytes.slice().buffer };
    const { data } = await this.#inTurn(undefined, (signal) => this.#call("dequantize", request, { signal }));
    return new Float32Array(data);
  }

  async plan(source: api.Source, { signal, ...options }: api.ModelOptions = {}): Promise<api.Report> {
    const request = { files: toFiles(source), recipe: toRecipe(withoutJobOptions(options)) };
    return this.#inTurn(signal, (signal) => this.#call("plan", request, { signal }));
  }

  quantizeModel(source: api.Source, options?: api.JobOptions): Promise<api.Report & { file: File }>;
  async quantizeModel(
    source: api.Source,
    options: api.JobOptions = {},
  ): Promise<api.Report & { file?: File }> {
    const { signal, onProgress, output, measure = true, ...rest } = options;
    if (output !== undefined && !(output instanceof FileSystemFileHandle)) {
      throw invalid("the output must be a FileSystemFileHandle, because it is not written in order");
    }
    const request = { files: toFiles(source), recipe: toRecipe(rest), measure };
    return this.#inTurn(signal, async (signal) => {
      const run = (output: Destination): Promise<api.Report> =>
        this.#call("quantizeModel", { ...request, output }, { signal, onProgress });
      if (output) return run(output);
      const [report, file] = await this.#scratch.keep(this.#extension(rest), run);
      return { ...report, file };
    });
  }

  async release(file: File): Promise<void> {
    await this.#scratch.release(file);
  }

  async close(): Promise<void> {
    this.#closing.abort(new FewbitsError(CLOSED));
    await this.#idle;
    this.#started.bridge.end(CLOSED);
    await this.#scratch.close();
  }

  /** Of the format that the options name, or else of the first that takes their scheme. */
  #extension({ format, scheme = "nf4" }: api.ModelOptions): string {
    const isChosen = ({ name, schemes }: api.FormatInfo): boolean =>
      format ? name === format : schemes.includes(scheme);
    return this.formats.find(isChosen)?.extension ?? "";
  }

  /** Runs `work` after every earlier call. Cancelled before then, it rejects at once. */
  async #inTurn<T>(own: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.any(own ? [own, this.#closing.signal] : [this.#closing.signal]);
    const earlier = this.#idle;
    const result = unlessAborted(earlier, signal).then(() => work(signal));
    this.#idle = Promise.allSettled([earlier, result]).then(() => undefined);
    return result;
  }

  async #call<Name extends keyof Calls>(
    name: Name,
    request: Request<Name>,
    watchers: Watchers,
  ): Promise<Answer<Name>> {
    // A crash fails the call that it happened in, and not those after it.
    if (this.#started.bridge.ended)
      this.#started = { ...(await start(this.threads)), fallback: this.fallback };
    return this.#started.bridge.call(name, request, watchers);
  }
}

/** So that one object of options serves both `plan` and `quantizeModel`. */
function withoutJobOptions(options: api.ModelOptions): api.JobOptions {
  return { ...options, output: undefined, measure: undefined, onProgress: undefined };
}

async function unlessAborted(waiting: Promise<unknown>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const done = new AbortController();
  await new Promise((resolve) => {
    signal.addEventListener("abort", resolve, { signal: done.signal });
    void waiting.then(resolve);
  });
  done.abort();
  signal.throwIfAborted();
}
