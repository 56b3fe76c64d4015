// A file on a server, read with Range requests.

import { type FewbitsError, inFile } from "../errors.js";
import { type Access, Exchange, patiently } from "./http.js";
import type { Readable } from "./readable.js";

/** While reads follow each other, each request asks for more than the last, up to this. */
const MAX_WINDOW = 64 << 20;

/** The range of the file that one request has asked for. */
interface Window {
  exchange: Exchange;
  reader: ReadableStreamDefaultReader<Uint8Array>;
  length: number;
  end: number;
  /** What has arrived and not been read, and where that starts. */
  waiting: Uint8Array;
  offset: number;
}

export class RemoteFile implements Readable {
  readonly name: string;
  readonly size: number;
  readonly #url: string;
  readonly #access: Access;
  /** What tells this state of the file from another, where it can change and the server shows that. */
  readonly #version: string | undefined;
  #window: Window | undefined;

  constructor(url: string, name: string, size: number, access: Access, version?: string) {
    this.#url = url;
    this.name = name;
    this.size = size;
    this.#access = access;
    this.#version = version;
  }

  /** Asks the server for the size. */
  static open(url: string, access: Access): Promise<RemoteFile> {
    const name = nameOf(url);
    return patiently(access, async () => {
      const exchange = new Exchange(name, access);
      try {
        const response = await exchange.send(url, { start: 0, end: 1 });
        if (response.status !== 206) throw ignoresRanges(name);
        let size = totalOf(response);
        if (!size) {
          // Another origin's Content-Range is hidden unless it is exposed, and its Content-Length never is.
          const { headers } = await exchange.send(url, undefined, "HEAD");
          size = headers.get("Content-Length") ?? undefined;
        }
        if (!size) {
          const cause = "the server does not tell the file's size; it must expose Content-Range";
          throw inFile(name, "no-ranges", cause);
        }
        return new RemoteFile(url, name, Number(size), access, versionOf(response));
      } finally {
        exchange.end();
      }
    });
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
      const ahead = window?.offset === offset && this.#access.readsAhead !== false ? 2 * window.length : 0;
      const length = Math.max(target.length, Math.min(ahead, MAX_WINDOW));
      this.close();
      window = await this.#request(offset, Math.min(offset + length, this.size));
      this.#window = window;
    }
    while (window.waiting.length === 0) {
      const { value } = await window.exchange.awaited(window.reader.read());
      if (!value) {
        throw inFile(this.name, "unreachable", "the server's answer ended early; check the connection");
      }
      window.waiting = value;
    }
    const piece = window.waiting.subarray(0, Math.min(target.length, window.end - offset));
    target.set(piece);
    window.waiting = window.waiting.subarray(piece.length);
    window.offset += piece.length;
    return piece.length;
  }

  async #request(offset: number, end: number): Promise<Window> {
    const exchange = new Exchange(this.name, this.#access);
    const response = await exchange.send(this.#url, { start: offset, end });
    const range = response.headers.get("Content-Range");
    // A server may answer a request for the whole file without a range.
    const isAsked =
      response.status === 206 ? (range?.startsWith(`bytes ${offset}-`) ?? true) : end - offset === this.size;
    const isSame =
      Number(totalOf(response) ?? this.size) === this.size &&
      (!this.#version || this.#version === versionOf(response));
    if (!isAsked || !isSame || !response.body) {
      exchange.end();
      throw isSame
        ? ignoresRanges(this.name)
        : inFile(this.name, "read-failed", "the file changed on the server while it was read; try again");
    }
    return {
      exchange,
      reader: response.body.getReader(),
      length: end - offset,
      end,
      waiting: new Uint8Array(),
      offset,
    };
  }
}

/** A URL's path, for messages. `decodeURIComponent` would throw on escapes that are not UTF-8. */
function nameOf(url: string): string {
  const unescape = (escapes: string): string => new URLSearchParams(`=${escapes}`).get("") ?? "";
  return new URL(url).pathname.slice(1).replace(/(%[\da-f]{2})+/gi, unescape);
}

function totalOf({ headers }: Response): string | undefined {
  return /\/(\d+)$/.exec(headers.get("Content-Range") ?? "")?.[1];
}

function versionOf({ headers }: Response): string | undefined {
  return headers.get("ETag") ?? headers.get("Last-Modified") ?? undefined;
}

function ignoresRanges(name: string): FewbitsError {
  return inFile(
    name,
    "no-ranges",
    "the server ignores Range requests; use another, or download the file and pass that",
  );
}
