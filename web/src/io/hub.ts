// Lists the files of a model on Hugging Face.

import { inFile } from "../errors.js";
import { type Access, Exchange, type Hub, patiently } from "./http.js";
import type { Listing } from "./listing.js";
import { RemoteFile } from "./remote.js";

/** More files than the hub allows. */
const MAX_PAGES = 100;

/** A file or a folder, as the hub lists it. */
interface TreeEntry {
  type: string;
  path: string;
  size: number;
}

interface Page<Json> {
  json: Json;
  /** The address of the next page, if there is one. */
  next: string | undefined;
}

/** The last commit that was listed. A commit never changes, and an app asks about the same one many times. */
let last: { key: string; entries: TreeEntry[]; headers: Map<string, Uint8Array> } | undefined;

export async function listModel(
  id: string,
  revision: string,
  access: Access & { hub: Hub },
): Promise<Listing> {
  const { endpoint } = access.hub;
  const api = `${endpoint}/api/models/${id}`;
  const { json } = await fetchPage(id, `${api}/revision/${encodeURIComponent(revision)}`, access, isRevision);
  const commit = encodeURIComponent(json.sha);
  const key = `${endpoint}/${id}/${commit}`;
  if (last?.key !== key) {
    const entries = await listFiles(id, `${api}/tree/${commit}?recursive=true`, access);
    last = { key, entries, headers: new Map() };
  }
  const files = last.entries.map(({ path, size }) => {
    const escaped = path.split("/").map(encodeURIComponent).join("/");
    return new RemoteFile(`${endpoint}/${id}/resolve/${commit}/${escaped}`, `${id}/${path}`, size, access);
  });
  return { files, id, headers: last.headers };
}

async function listFiles(id: string, firstPage: string, access: Access): Promise<TreeEntry[]> {
  const files: TreeEntry[] = [];
  let url: string | undefined = firstPage;
  for (let pages = 0; url && pages < MAX_PAGES; pages++) {
    const page: Page<TreeEntry[]> = await fetchPage(id, url, access, isTree);
    files.push(...page.json.filter(({ type }) => type === "file"));
    url = page.next;
  }
  return files;
}

function fetchPage<Json>(
  id: string,
  url: string,
  access: Access,
  isValid: (json: unknown) => json is Json,
): Promise<Page<Json>> {
  return patiently(access, async () => {
    const exchange = new Exchange(id, access);
    const response = await exchange.send(url);
    // Read first and parsed afterwards, because only a broken connection is worth another try.
    const body = await exchange.awaited(response.blob());
    const json: unknown = await new Response(body).json().catch(() => null);
    if (!isValid(json)) {
      throw inFile(id, "read-failed", "the server does not answer as the hub does; check the endpoint");
    }
    const links = response.headers.get("Link") ?? "";
    return { json, next: /<(https?:[^>]+)>; *rel="next"/.exec(links)?.[1] };
  });
}

function isRevision(json: unknown): json is { sha: string } {
  return typeof (Object(json) as { sha?: unknown }).sha === "string";
}

function isTree(json: unknown): json is TreeEntry[] {
  const hasPath = (entry: unknown): boolean => typeof (Object(entry) as Partial<TreeEntry>).path === "string";
  return Array.isArray(json) && json.every(hasPath);
}
