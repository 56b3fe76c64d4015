// Lists the files of a model on Hugging Face.

import { FewbitsError, changed, inFile } from "../errors.js";
import type { ModelLink } from "../types/results.js";
import { AheadFile } from "./ahead.js";
import { type Digests, checkWhole } from "./digest.js";
import { type Access, Exchange, type Send, isWebPage, webPage } from "./http.js";
import { HeaderCache, type Listing } from "./listing.js";
import { patiently } from "./patience.js";
import type { Readable } from "./readable.js";
import type { Remote } from "./remote.js";

/** More files than the hub allows. */
const MAX_PAGES = 100;
const COMMIT = /^[\da-f]{40}$/;

/** A file or a folder, as the hub lists it. */
interface TreeEntry extends Digests {
  type: string;
  path: string;
  size: number;
}

type HubFile = Remote & TreeEntry;

interface Page<Json> {
  json: Json;
  /** The address of the next page, if there is one. */
  next: string | undefined;
}

interface Commit {
  root: string;
  files: HubFile[];
  headers: HeaderCache;
}

/** Enough for an adapter, its base and a tokenizer. */
const KEPT_COMMITS = 3;

/** The last ones that were listed. A commit never changes, and an app asks about the same one many times. */
let recent: Commit[] = [];
/** The hub that was listed last. An outage that begins between two calls is an outage all the same. */
let known: { endpoint: string; reached: Set<string> } | undefined;

export async function listModel(link: ModelLink, endpoint: string, access: Access): Promise<Listing> {
  const { id, path } = link;
  if (known?.endpoint === endpoint) for (const origin of known.reached) access.reached.add(origin);
  const api = `${endpoint}/api/models/${id}`;
  const revision = encodeURIComponent(link.revision ?? "main");
  const { json } = await fetchPage(id, `${api}/revision/${revision}`, access, isRevision);
  known = { endpoint, reached: access.reached };
  const commit = encodeURIComponent(json.sha);
  const root = `${endpoint}/${id}/resolve/${commit}`;
  let last = recent.find((listed) => listed.root === root);
  if (!last) {
    const entries = await listFiles(id, `${api}/tree/${commit}?recursive=true`, access);
    const files = entries.map((entry) => {
      const escaped = entry.path.split("/").map(encodeURIComponent).join("/");
      return { ...entry, url: `${root}/${escaped}`, name: `${id}/${entry.path}`, version: undefined };
    });
    last = { root, files, headers: new HeaderCache() };
  }
  recent = [last, ...recent.filter((listed) => listed.root !== root)].slice(0, KEPT_COMMITS);
  const pinned = { ...access, send: pinnedTo(commit, access.send ?? fetch) };
  const { files, chosen } = narrow(last.files, id, path);
  return { files: files.map((file) => checkedFile(file, pinned)), chosen, id, headers: last.headers };
}

/** A link to a file chooses it, and one to a subfolder leaves out all else. */
function narrow(all: HubFile[], id: string, path: string | null): { files: HubFile[]; chosen?: number } {
  if (path === null) return { files: all };
  const chosen = all.findIndex((file) => file.path === path);
  if (chosen >= 0) return { files: all, chosen };
  const files = all.filter((file) => file.path.startsWith(`${path}/`));
  if (files.length > 0) return { files };
  throw inFile(`${id}/${path}`, "not-found", "the model has no such file or folder; check the link");
}

/** A mirror may send its newest files, whatever commit is asked for. */
function pinnedTo(commit: string, send: Send): Send {
  return async (url, init, name) => {
    const response = await send(url, init, name);
    const sent = response.headers.get("X-Repo-Commit") ?? "";
    if (sent !== commit && COMMIT.test(sent) && COMMIT.test(commit)) throw changed(name);
    return response;
  };
}

/** Configs and tokenizers are read in one piece, and so can be held against their digests. */
function checkedFile(listed: HubFile, access: Access): Readable {
  const { name, size } = listed;
  const file = new AheadFile(listed, access);
  const read = async (offset: number, target: Uint8Array): Promise<void> => {
    try {
      await file.read(offset, target);
      if (target.length === size) await checkWhole(name, target, listed);
    } catch (error) {
      // What was kept of this commit may be just as wrong, and would fail the next try too.
      if (error instanceof FewbitsError && error.code !== "unreachable") recent = [];
      throw error;
    }
  };
  return { name, size, read, close: file.close.bind(file) };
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
    const body = await exchange.rest();
    const json: unknown = await new Response(body).json().catch(() => null);
    if (!isValid(json)) {
      if (isWebPage(new Uint8Array(await body.arrayBuffer()))) throw webPage(id);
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
