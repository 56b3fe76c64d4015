// A file on a server, read with Range requests.

import { type FewbitsError, changed, inFile } from "../errors.js";
import { type Access, Exchange, isWebPage, webPage } from "./http.js";
import { Setback, patiently } from "./patience.js";
import type { Readable } from "./readable.js";

/** While reads follow each other, each request asks for more than the last, up to this. */
const MAX_WINDOW = 4 << 20;

export const FIRST_BYTE = { start: 0, end: 1 };

/** What is known of a file on a server. */
export interface Remote {
  readonly url: string;
  readonly name: string;
  readonly size: number;
  /** What tells this state of the file from another, from the first answer that shows it. */
  version?: string | undefined;
}

/** The range of the file that one request has asked for. */
interface Window {
  exchange: Exchange;
  length: number;
  end: number;
  /** What has arrived and not been read, and where that starts. */
  waiting: Uint8Array;
  offset: number;
}

/** Asks the server for a file's size and version. */
export function findRemote(url: string, access: Access): Promise<Remote> {
  const name = nameOf(url);
  return patiently(access, async () => {
    const exchange = new Exchange(name, access);
    try {
      const response = await exchange.send(url, FIRST_BYTE);
      if (response.status !== 206) throw isWebPage(await exchange.next()) ? webPage(name) : noRanges(name);
      // Another origin's Content-Range is hidden unless it is exposed, and its Content-Length never is.
      const size = sizeOf(response) ?? sizeOf(await exchange.send(url, undefined, "HEAD"));
      if (!size) {
        throw inFile(name, "no-ranges", "the server does not tell the size; it must expose Content-Range");
      }
      return { url, name, size: Number(size), version: versionOf(response) };
    } finally {
      exchange.end();
    }
  });
}

export class RemoteFile implements Readable {
  readonly name: string;
  readonly size: number;
  readonly #remote: Remote;
  readonly #access: Access;
  #window: Window | undefined;

  constructor(remote: Remote, access: Access) {
    this.name = remote.name;
    this.size = remote.size;
    this.#remote = remote;
    this.#access = access;
  }

  async read(offset: number, target: Uint8Array): Promise<void> {
    // A try that gets anywhere is no failure, so a long download outlasts any number of breaks.
    for (let filled = 0; filled < target.length;) {
      filled += await patiently(this.#access, () =>
        this.#readSome(offset + filled, target.subarray(filled)).catch((error: unknown) => {
          this.close();
          throw error;
        }),
      );
    }
  }

  close(): void {
    this.#window?.exchange.end();
    this.#window = undefined;
  }

  async #readSome(offset: number, target: Uint8Array): Promise<number> {
    let window = this.#window;
    if (window?.offset !== offset || offset === window.end) {
      // Only a read that goes on where the last window ended gets a larger one.
      const ahead = window?.offset === offset && this.#access.readsAhead ? 2 * window.length : 0;
      const length = Math.max(target.length, Math.min(ahead, MAX_WINDOW));
      this.close();
      window = await this.#request(offset, Math.min(offset + length, this.size));
      this.#window = window;
    }
    while (window.waiting.length === 0) {
      const value = await window.exchange.next();
      if (!value) throw new Setback(this.name, "the server's answer ended early", "check the connection");
      window.waiting = value;
    }
    const piece = window.waiting.subarray(0, Math.min(target.length, window.end - offset));
    target.set(piece);
    window.waiting = window.waiting.subarray(piece.length);
    window.offset += piece.length;
    return piece.length;
  }

  async #request(offset: number, end: number): Promise<Window> {
    const { url, name, size, version } = this.#remote;
    const exchange = new Exchange(name, this.#access);
    const response = await exchange.send(url, { start: offset, end });
    const range = response.headers.get("Content-Range");
    // A server may answer a request for the whole file without a range.
    const isAsked =
      response.status === 206 ? (range?.startsWith(`bytes ${offset}-`) ?? true) : end - offset === size;
    const isSame = Number(sizeOf(response) ?? size) === size && (!version || version === versionOf(response));
    if (isAsked && isSame) {
      this.#remote.version = versionOf(response);
      return { exchange, length: end - offset, end, waiting: new Uint8Array(), offset };
    }
    const start = await exchange.next();
    exchange.end();
    if (isWebPage(start)) throw webPage(name);
    throw isSame ? noRanges(name) : changed(name);
  }
}

/** A URL's path, for messages. `decodeURIComponent` would throw on escapes that are not UTF-8. */
export function nameOf(url: string): string {
  const unescape = (escapes: string): string => new URLSearchParams(`=${escapes}`).get("") ?? "";
  return new URL(url).pathname.slice(1).replace(/(%[\da-f]{2})+/gi, unescape);
}

/** Of the whole file. */
export function sizeOf({ status, headers }: Response): string | null | undefined {
  if (status === 206) return /\/(\d+)$/.exec(headers.get("Content-Range") ?? "")?.[1];
  return headers.has("Content-Encoding") ? undefined : headers.get("Content-Length");
}

/** A cache on the way may mark the same tag as weak. */
export function versionOf({ headers }: Response): string | undefined {
  return headers.get("ETag")?.replace("W/", "") ?? headers.get("Last-Modified") ?? undefined;
}

function noRanges(name: string): FewbitsError {
  return inFile(name, "no-ranges", "the server ignores Range requests; use another, or download the file");
}
