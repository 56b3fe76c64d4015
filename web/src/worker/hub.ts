// Lists the files of a model on Hugging Face.

import { inFile } from "../errors.js";
import { type Access, Exchange, patiently } from "../io/http.js";
import { RemoteFile } from "../io/remote.js";
import type { Hub } from "../protocol.js";
import type { Listing } from "./input.js";

/** More files than the hub allows. */
const MAX_PAGES = 100;

interface Listed {
  type: string;
  path: string;
  size: number;
}

/** A commit never changes, and a page asks about the same one many times. */
let last: { key: string; listed: Listed[]; headers: Map<string, Uint8Array> } | undefined;

export async function listModel(
  id: string,
  revision: string,
  access: Access & { hub: Hub },
): Promise<Listing> {
  const { endpoint } = access.hub;
  const [{ sha }] = await page(
    id,
    `${endpoint}/api/models/${id}/revision/${encodeURIComponent(revision)}`,
    access,
    isRevision,
  );
  const [commit, key] = [encodeURIComponent(sha), `${endpoint}/${id}/${sha}`];
  if (last?.key !== key) {
    const listed: Listed[] = [];
    let next: string | undefined = `${endpoint}/api/models/${id}/tree/${commit}?recursive=true`;
    for (let pages = 0; next && pages < MAX_PAGES; pages++) {
      let more: Listed[];
      [more, next] = await page(id, next, access, isTree);
      listed.push(...more.filter(({ type }) => type === "file"));
    }
    last = { key, listed, headers: new Map() };
  }
  const files = last.listed.map(({ path, size }) => {
    const url = `${endpoint}/${id}/resolve/${commit}/${path.split("/").map(encodeURIComponent).join("/")}`;
    return new RemoteFile(url, `${id}/${path}`, size, access);
  });
  // As in the hub's cache, which is how the command names a model after its id.
  return { files, folder: `models--${id.replace("/", "--")}/snapshots/${commit}`, headers: last.headers };
}

/** Also returns the address of the next page, if there is one. */
function page<T>(
  id: string,
  url: string,
  access: Access,
  isValid: (json: unknown) => json is T,
): Promise<[T, string | undefined]> {
  return patiently(access, async () => {
    const exchange = new Exchange(id, access);
    const response = await exchange.send(url);
    const json: unknown = await new Response(await exchange.awaited(response.blob()))
      .json()
      .catch(() => null);
    if (!isValid(json))
      throw inFile(id, "read-failed", "the server does not answer as the hub does; check the endpoint");
    return [json, /<(https?:[^>]+)>; *rel="next"/.exec(response.headers.get("Link") ?? "")?.[1]];
  });
}

function isRevision(json: unknown): json is { sha: string } {
  return typeof (Object(json) as { sha?: unknown }).sha === "string";
}

function isTree(json: unknown): json is Listed[] {
  return (
    Array.isArray(json) && json.every((entry) => typeof (Object(entry) as Partial<Listed>).path === "string")
  );
}
