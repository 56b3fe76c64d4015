// The engine's worker: it takes one call at a time from the caller's thread.

import { type Failure, messageOf } from "../errors.js";
import { type Request, type ToWorker, transferred } from "../protocol/messages.js";
import { calls } from "./calls.js";
import type { Context } from "./context.js";
import type { Host } from "./host.js";
import { type Runtime, load } from "./load.js";

/** Returns the handler of messages. */
export function serve(host: Host): (message: ToWorker) => void {
  let runtime: Runtime;
  let current = new AbortController();

  const answer = async ({ call, request }: Exclude<ToWorker, "cancel">): Promise<unknown> => {
    if (call === "start") {
      runtime = await load(host, (request as Request<"start">).threads);
      return JSON.parse(runtime.wasm.capabilities());
    }
    const onProgress: Context["onProgress"] = (progress) => {
      host.send({ progress }, []);
    };
    current = new AbortController();
    const context = { ...runtime, host, signal: current.signal, onProgress };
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
        host.send({ failure: toFailure(error) }, []);
      },
    );
  };
}

/** An error without one of our codes was not foreseen, and may have left the module in any state. */
function toFailure(error: unknown): Failure {
  const { code, message = "", file, tensor } = Object(error) as Partial<Failure>;
  // Node's codes are in capitals, and those of a DOMException are numbers.
  const isOurs = typeof code === "string" && /^[a-z-]+$/.test(code);
  return isOurs ? { code, message, file, tensor } : { code: "crashed", message: messageOf(error) };
}
