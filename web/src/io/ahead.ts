// Reads a remote file over several connections, since a server or a network often limits each.
//
// Once reads have followed each other for a while, the next stretches are fetched side by side, and wait in memory. Each
// is a read of its own, which goes on after a break. A read from another place drops them all.

import type { Wait } from "../types/progress.js";
import type { Access } from "./http.js";
import type { Readable } from "./readable.js";
import { type Remote, RemoteFile } from "./remote.js";
import { anyOf } from "./signals.js";

/** Headers and samples are shorter. */
const LEAST_RUN = 4 << 20;
/** Each is a request to the hub, which counts them. */
const STRETCH_BYTES = 12 << 20;
/** Browsers allow six for a host, and the page may need one. */
const CONNECTIONS = 5;

interface Stretch {
  start: number;
  bytes: Uint8Array<ArrayBuffer>;
  filled: Promise<void>;
  /** The pause that it is in. */
  wait?: Wait | undefined;
}

export class AheadFile implements Readable {
  readonly name: string;
  readonly size: number;
  readonly #remote: Remote;
  readonly #access: Access;
  readonly #direct: RemoteFile;
  /** The bytes that have been read in a row. */
  #run = { start: 0, end: 0 };
  #stretches: Stretch[] = [];
  /** The one that a read is waiting for. The others' pauses hold nothing up. */
  #awaited: Stretch | undefined;
  /** The buffer of one that has been read. */
  #spare: ArrayBuffer | undefined;
  #dropping = new AbortController();

  constructor(remote: Remote, access: Access) {
    this.name = remote.name;
    this.size = remote.size;
    this.#remote = remote;
    this.#access = access;
    this.#direct = new RemoteFile(remote, access);
  }

  async read(offset: number, target: Uint8Array): Promise<void> {
    if (offset !== this.#run.end) this.#restartAt(offset);
    const isLong = this.#run.end - this.#run.start >= LEAST_RUN;
    this.#run.end += target.length;
    if (!isLong) return this.#direct.read(offset, target);
    this.#direct.close();
    try {
      for (let done = 0; done < target.length;) {
        done += await this.#take(offset + done, target.subarray(done));
      }
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    this.#direct.close();
    this.#restartAt(0);
  }

  #restartAt(offset: number): void {
    this.#run = { start: offset, end: offset };
    this.#stretches = [];
    this.#spare = undefined;
    this.#dropping.abort();
    this.#dropping = new AbortController();
  }

  /** Fills as much of `target` as one stretch has. */
  async #take(offset: number, target: Uint8Array): Promise<number> {
    const [first] = this.#stretches;
    if (first && endOf(first) === offset) this.#spare = this.#stretches.shift()?.bytes.buffer;
    const stretch = this.#stretches[0] ?? this.#fetch(offset);
    let last = this.#stretches.at(-1) ?? stretch;
    while (endOf(last) < this.size && this.#stretches.length < CONNECTIONS) last = this.#fetch(endOf(last));

    this.#awaited = stretch;
    if (stretch.wait) this.#access.onWait?.(stretch.wait);
    await stretch.filled;
    const piece = stretch.bytes.subarray(offset - stretch.start).subarray(0, target.length);
    target.set(piece);
    return piece.length;
  }

  #fetch(start: number): Stretch {
    const length = Math.min(STRETCH_BYTES, this.size - start);
    const bytes = new Uint8Array(this.#spare ?? new ArrayBuffer(length), 0, length);
    this.#spare = undefined;
    const { signal: own, onWait } = this.#access;
    const file = new RemoteFile(this.#remote, {
      ...this.#access,
      signal: anyOf([this.#dropping.signal, ...(own ? [own] : [])]),
      onWait: (wait) => {
        stretch.wait = wait;
        if (stretch === this.#awaited) onWait?.(wait);
      },
    });
    const stretch: Stretch = { start, bytes, filled: file.read(start, bytes) };
    // A failure counts once its bytes are needed.
    stretch.filled.catch(() => undefined);
    this.#stretches.push(stretch);
    return stretch;
  }
}

function endOf({ start, bytes }: Stretch): number {
  return start + bytes.length;
}
