// What a call has to work with, and the form of the function that answers it.

import type { Answer, Calls, Request } from "../protocol/messages.js";
import type { Progress, Wait } from "../types/progress.js";
import type { Host } from "./host.js";
import type { Runtime } from "./load.js";

export interface Context extends Runtime {
  host: Host;
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  onWait: (wait?: Wait) => void;
}

export type Handlers<Names extends keyof Calls> = {
  [Name in Names]: (context: Context, request: Request<Name>) => Promise<Answer<Name>> | Answer<Name>;
};
