// The engine's worker: it takes one call at a time from the page.

import { type Failure, messageOf } from "../errors.js";
import { type Capabilities, type FromWorker, type Request, type ToWorker, transferred } from "../protocol.js";
import { type JobName, calls } from "./calls.js";
import { type Runtime, load } from "./load.js";

let runtime: Runtime;
let current = new AbortController();

onmessage = async ({ data: message }: MessageEvent<ToWorker>) => {
  if (message === "cancel") {
    current.abort({ code: "closed", message: "the call was cancelled" } satisfies Failure);
    return;
  }
  try {
    const answer = await (message.call === "start"
      ? start(message.request)
      : serve(message.call, message.request));
    send({ answer }, transferred(answer));
  } catch (error) {
    send({ failure: toFailure(error) });
  }
};

async function start({ threads, alarm }: Request<"start">): Promise<Capabilities> {
  runtime = await load(threads, alarm);
  return JSON.parse(runtime.wasm.capabilities()) as Capabilities;
}

function serve<Name extends JobName>(name: Name, request: Request<Name>): Promise<unknown> {
  current = new AbortController();
  return calls[name](
    {
      ...runtime,
      signal: current.signal,
      onProgress(progress) {
        send({ progress });
      },
    },
    request,
  );
}

function send(message: FromWorker, transfer: Transferable[] = []): void {
  postMessage(message, { transfer });
}

/** An error without one of our codes was not foreseen, and may have left the module in any state. */
function toFailure(error: unknown): Failure {
  const { code, message = "", file, tensor } = Object(error) as Partial<Failure>;
  return typeof code === "string"
    ? { code, message, file, tensor }
    : { code: "crashed", message: messageOf(error) };
}
