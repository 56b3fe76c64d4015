// One request, and what its failures mean.

import { FewbitsError, inFile, messageOf } from "../errors.js";
import { Setback, type Waiter, demandOf } from "./patience.js";
import { anyOf } from "./signals.js";

/** How long a server may be silent. */
const STALL_MS = 30_000;

/** In place of `fetch`. `name` is for messages. */
export type Send = (url: string, init: RequestInit & { headers: Headers }, name: string) => Promise<Response>;

/** What the requests of one call share. */
export interface Access extends Waiter {
  /** The origins that have answered. */
  reached: Set<string>;
  send?: Send;
  /** Whether a file may ask for more than is being read. */
  readsAhead?: boolean;
}

/** One request and the reading of its answer. `name` is for messages, because a URL may hold a secret. */
export class Exchange {
  readonly #name: string;
  readonly #access: Access;
  readonly #ending = new AbortController();
  #reader: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>> | undefined;

  constructor(name: string, access: Access) {
    this.#name = name;
    this.#access = access;
  }

  async send(url: string, range?: { start: number; end: number }, method = "GET"): Promise<Response> {
    const { reached, signal: own, send = fetch } = this.#access;
    const { origin } = new URL(url);
    const headers = new Headers(range && { Range: `bytes=${range.start}-${range.end - 1}` });
    const signal = anyOf(own ? [own, this.#ending.signal] : [this.#ending.signal]);
    const sending = send(url, { method, headers, cache: "no-store", signal }, this.#name);
    const response = await this.#awaited(sending, !reached.has(origin));
    reached.add(origin);
    this.#reader = response.body?.getReader();
    if (response.ok) return response;
    this.end();
    throw refusal(this.#name, response);
  }

  /** The next piece of the answer, or nothing at its end. */
  async next(): Promise<Uint8Array<ArrayBuffer> | undefined> {
    return this.#reader && (await this.#awaited(this.#reader.read())).value;
  }

  /** All that is left of the answer. */
  async rest(): Promise<Blob> {
    const pieces = [];
    for (let piece; (piece = await this.next());) pieces.push(piece);
    return new Blob(pieces);
  }

  end(): void {
    this.#ending.abort();
  }

  /** Waits for one step of the exchange, but not for ever. */
  async #awaited<T>(step: Promise<T>, isStranger = false): Promise<T> {
    const timer = setTimeout(() => {
      this.#ending.abort(new Error("it has stalled"));
    }, STALL_MS);
    try {
      return await step;
    } catch (error) {
      this.end();
      this.#access.signal?.throwIfAborted();
      if (error instanceof FewbitsError || error instanceof Setback) throw error;
      // In Node, `fetch` only says that it failed, and the reason is in `cause`.
      const cause = messageOf((error instanceof Error ? error.cause : undefined) ?? error);
      // A page is not told which of the two it is.
      const advice = "check the connection and, for a page, that the server allows it by CORS";
      throw new Setback(this.#name, `the request failed (${cause})`, advice, isStranger);
    } finally {
      clearTimeout(timer);
    }
  }
}

function refusal(name: string, { status, headers }: Response): Error {
  // The status of a network that wants a sign-in.
  if (status === 511) return webPage(name);
  // 501 is for what a server will never do.
  if (status === 408 || status === 429 || (status >= 500 && status !== 501)) {
    const cause = `the server is busy or down (status ${status})`;
    return new Setback(name, cause, "try again later", false, demandOf(headers));
  }
  if (status === 404) {
    return inFile(name, "not-found", "the server does not have it (status 404); check the spelling");
  }
  if (status === 416) return inFile(name, "truncated", "the file is empty, or has shrunk");
  const code = status === 401 || status === 403 ? "access-denied" : "read-failed";
  return inFile(name, code, `the server answers with status ${status}`);
}

/** Goes by the bytes, because servers call all sorts of files `text/html`. */
export function isWebPage(start: Uint8Array | undefined): boolean {
  return /^\s*<(!doctype|!--|\?xml|html|head|meta|script|body)/i.test(
    new TextDecoder().decode(start?.slice(0, 512)),
  );
}

export function webPage(name: string): FewbitsError {
  const cause =
    "the answer is a web page; check the address, or sign in to the captive portal or proxy in the way";
  return inFile(name, "read-failed", cause);
}
