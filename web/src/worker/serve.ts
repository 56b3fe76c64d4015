// The engine's worker: it takes one call at a time from the caller's thread.

import { type Failure, messageOf } from "../errors.js";
import { type FromWorker, type Request, type ToWorker, transferred } from "../protocol/messages.js";
import type { Progress } from "../types/progress.js";
import { calls } from "./calls.js";
import type { Context } from "./context.js";
import type { Host } from "./host.js";
import { type Runtime, load } from "./load.js";
import { exhaustionOf } from "./memory.js";

/** Returns the handler of messages. */
export function serve(host: Host): (message: ToWorker) => void {
  let runtime: Runtime | undefined;
  let current = new AbortController();

  const answer = async ({ call, request }: Exclude<ToWorker, "cancel">): Promise<unknown> => {
    if (call === "start" || !runtime) {
      runtime = await load(host, request as Request<"start">);
      return JSON.parse(runtime.wasm.capabilities());
    }
    current = new AbortController();
    const context = { ...runtime, host, signal: current.signal, ...reporters(host) };
    // `Bridge.call` has checked that the request fits the call, which the type of a message no longer shows.
    return calls[call](context, request as never);
  };

  return (message) => {
    if (message === "cancel") {
      current.abort({ code: "closed", message: "the call was cancelled" } satisfies Failure);
      return;
    }
    answer(message).then(
      (answer) => {
        host.send({ answer }, transferred(answer));
      },
      (error: unknown) => {
        host.send(toMessage(error, runtime), []);
      },
    );
  };
}

/** A wait is told as a progress, with the figures of the last one. */
function reporters(host: Host): Pick<Context, "onProgress" | "onWait"> {
  let last: Progress = { done: 0, total: 1, tensor: "" };
  return {
    onProgress(progress) {
      last = progress;
      host.send({ progress }, []);
    },
    onWait(waiting) {
      host.send({ progress: waiting ? { ...last, waiting } : last }, []);
    },
  };
}

/** An error without one of our codes was not foreseen, and may have left the module in any state. */
function toMessage(error: unknown, runtime: Runtime | undefined): FromWorker {
  const { code, message = "", file, tensor } = Object(error) as Partial<Failure>;
  // Node's codes are in capitals, and those of a DOMException are numbers.
  if (typeof code === "string" && /^[a-z-]+$/.test(code)) return { failure: { code, message, file, tensor } };
  const exhaustion = error instanceof WebAssembly.RuntimeError && runtime ? exhaustionOf(runtime) : undefined;
  return { fatal: exhaustion ?? { code: "crashed", message: messageOf(error) } };
}
