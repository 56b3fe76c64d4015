// Requests, with a bounded number of tries, and what their failures mean.

import { FewbitsError, inFile, messageOf } from "../errors.js";

/** The pause before each further try. */
const WAITS_MS = [250, 500, 1000];
/** How long a server may be silent. */
const PATIENCE_MS = 60_000;

export interface Hub {
  /** Without a slash at its end. */
  endpoint: string;
  token: string | undefined;
}

export interface Access {
  signal?: AbortSignal | undefined;
  hub?: Hub | undefined;
  /** Whether a file may ask for more than is being read; true by default. */
  readsAhead?: boolean;
}

/** Tries again where that may help. */
export async function patiently<T>({ signal }: Access, attempt: () => Promise<T>): Promise<T> {
  for (const wait of WAITS_MS) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof FewbitsError && error.code === "unreachable")) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, wait));
    signal?.throwIfAborted();
  }
  return attempt();
}

/** One request and the reading of its answer. `name` is for messages, because a URL may hold a secret. */
export class Exchange {
  readonly #name: string;
  readonly #access: Access;
  readonly #ending = new AbortController();

  constructor(name: string, access: Access) {
    this.#name = name;
    this.#access = access;
  }

  /** `fetch` drops the token where a redirect leaves the origin. */
  async send(url: string, range?: { start: number; end: number }, method = "GET"): Promise<Response> {
    const { hub, signal } = this.#access;
    const goesToHub = hub && new URL(url).origin === new URL(hub.endpoint).origin;
    const token = goesToHub ? hub.token : undefined;
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    if (range) headers.set("Range", `bytes=${range.start}-${range.end - 1}`);
    const signals = signal ? [signal, this.#ending.signal] : [this.#ending.signal];
    const response = await this.awaited(
      fetch(url, { method, headers, cache: "no-store", signal: AbortSignal.any(signals) }),
      // A page is not told which of the two it is.
      "check the connection and, for a page, that the server allows it by CORS",
    );
    if (response.ok) return response;
    this.end();
    throw this.#refusal(response, Boolean(token));
  }

  /** Waits for one step of the exchange, but not for ever. */
  async awaited<T>(step: Promise<T>, advice = "check the connection"): Promise<T> {
    const timer = setTimeout(() => {
      this.#ending.abort(new Error("it has stalled"));
    }, PATIENCE_MS);
    try {
      return await step;
    } catch (error) {
      this.#access.signal?.throwIfAborted();
      // In Node, `fetch` only says that it failed, and the reason is in `cause`.
      const cause = messageOf((error instanceof Error ? error.cause : undefined) ?? error);
      throw inFile(this.#name, "unreachable", `the request failed (${cause}); ${advice}`);
    } finally {
      clearTimeout(timer);
    }
  }

  end(): void {
    this.#ending.abort();
  }

  #refusal({ status, headers }: Response, hadToken: boolean): FewbitsError {
    const signIn = hadToken ? "check that your token may read it" : "give a token that may read it";
    const name = this.#name;
    const code = headers.get("X-Error-Code");
    if (status === 408 || status === 429 || status >= 500) {
      return inFile(name, "unreachable", `the server is busy or down (status ${status}); try again later`);
    }
    if (code === "GatedRepo") {
      return inFile(name, "access-denied", `the model is gated; accept its terms on its page, and ${signIn}`);
    }
    if (code === "RevisionNotFound") return inFile(name, "not-found", "the model has no such revision");
    if (status === 404) {
      return inFile(name, "not-found", "the server does not have it (status 404); check the spelling");
    }
    if (status === 416) return inFile(name, "truncated", "the file is empty, or has shrunk");
    if (status === 401 || status === 403) {
      const cause = `the server lacks it or does not show it (status ${status}); check the spelling, or ${signIn}`;
      return inFile(name, "access-denied", cause);
    }
    return inFile(name, "read-failed", `the server answers with status ${status}`);
  }
}
