// A source file that is given by its URL.

import { changed } from "../errors.js";
import { AheadFile } from "./ahead.js";
import { type Access, Exchange, isWebPage } from "./http.js";
import type { Readable } from "./readable.js";
import { FIRST_BYTE, type Remote, findRemote, sizeOf, versionOf } from "./remote.js";

/** Enough to tell a web page by. */
const FIRST_LINES = { start: 0, end: 512 };

export async function openUrl(url: string, access: Access): Promise<Readable> {
  const remote = await findRemote(url, access);
  // One long answer does not show that its file was rewritten on the way.
  const check = async (): Promise<void> => {
    const asking = new Exchange(remote.name, access).send(url, FIRST_BYTE, "HEAD");
    // Many signed URLs are good for GET alone, and every byte is here by now.
    const response = await asking.catch(() => undefined);
    if (response && contradicts(response, remote)) throw changed(remote.name);
  };
  return Object.assign(new AheadFile(remote, access), { watch: () => check });
}

/** An answer to HEAD may leave out any header, and some give a length of 0. */
function contradicts(response: Response, { size, version }: Remote): boolean {
  const sizeNow = Number(sizeOf(response)) || size;
  const versionNow = versionOf(response) ?? version;
  return sizeNow !== size || (version !== undefined && versionNow !== version);
}

/** Whether there is a file at this URL. Many sites answer with their front page where there is none. */
export async function isServed(url: string, access: Access): Promise<boolean> {
  const exchange = new Exchange(url, access);
  try {
    const { status } = await exchange.send(url, FIRST_LINES);
    return status === 206 && !isWebPage(await exchange.next());
  } catch {
    return false;
  } finally {
    exchange.end();
  }
}
