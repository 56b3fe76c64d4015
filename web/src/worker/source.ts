// Finds the files that a source stands for: on the hub, at URLs, on the disk or in Blobs.

import { FewbitsError, invalid } from "../errors.js";
import { isServed, openUrl } from "../io/address.js";
import { accessTo } from "../io/gateway.js";
import { listModel } from "../io/hub.js";
import type { Listing } from "../io/listing.js";
import type { Readable } from "../io/readable.js";
import { type Entry, type Reading, notAFile } from "../protocol/messages.js";
import type { ModelLink } from "../types/results.js";
import type { Context } from "./context.js";

export function parseLink({ wasm }: Context, text: string, endpoint: string): ModelLink | null {
  return JSON.parse(wasm.parseLink(text, endpoint)) as ModelLink | null;
}

export async function listSource(context: Context, reading: Reading): Promise<Listing> {
  const { possibleLink, revision, entries, hub } = reading;
  const [first, ...others] = entries;
  const link = possibleLink !== undefined && parseLink(context, possibleLink, hub.endpoint);
  if (link && first && !(await isOnOwnSite(context, reading, first, link))) {
    return listLink(context, reading, first, { ...link, revision: revision ?? link.revision });
  }
  if (revision !== undefined) throw invalid("a revision needs a model id as the source");

  if (first && others.length === 0) return listEntry(context, reading, first);
  const files = [];
  for (const entry of entries) files.push(await openEntry(context, reading, entry));
  return { files };
}

/** As a path goes before an id, so does a relative URL. Only `owner/name` is an id without asking. */
async function isOnOwnSite(
  context: Context,
  reading: Reading,
  entry: Entry,
  { id }: ModelLink,
): Promise<boolean> {
  const { possibleLink: text = "", revision, hub } = reading;
  const isPlainId = text === id && id.includes("/");
  if (!("url" in entry) || URL.canParse(text) || isPlainId || revision !== undefined) return false;
  return isServed(entry.url, accessTo(hub, context));
}

/** `entry` is what the same text means as a path or a URL. */
async function listLink(context: Context, reading: Reading, entry: Entry, link: ModelLink): Promise<Listing> {
  const { hub, revision, possibleLink: text = "" } = reading;
  if (hub.offlineCache !== undefined && context.host.findCached) {
    const path = await context.host.findCached(hub.offlineCache, link);
    return listEntry(context, reading, { path });
  }
  const access = accessTo(hub, context);
  try {
    return await listModel(link, hub.endpoint, access);
  } catch (error) {
    if (!(error instanceof FewbitsError)) throw error;
    if (!URL.canParse(text)) throw explained(error, entry, link);
    const isDownload = link.path !== null && revision === undefined && text.includes("/resolve/");
    const hasWaitedInVain = error.code === "unreachable" && access.reached.size > 0;
    if (!isDownload || hasWaitedInVain) throw error;
    // A server may have the file, and none of the hub's API.
    return listEntry(context, reading, entry).catch(() => Promise.reject(error));
  }
}

/** What was taken for an id may be a mistyped path. */
function explained({ code, message, file }: FewbitsError, entry: Entry, { id }: ModelLink): FewbitsError {
  // A model without an owner is never private.
  const isAbsent = code === "access-denied" && !id.includes("/");
  const cause = isAbsent ? `${id}: the hub has no such model; most ids have the form owner/name` : message;
  const note = "path" in entry ? ` (nor is there a file or folder ${entry.path})` : "";
  return new FewbitsError({ code: isAbsent ? "not-found" : code, message: cause + note, file });
}

/** A path brings its neighbours along. */
async function listEntry(context: Context, { blobs, hub }: Reading, entry: Entry): Promise<Listing> {
  const { host, wasm } = context;
  if ("unusable" in entry) throw notAFile();
  if ("path" in entry) return host.list(entry.path, wasm.looksInto);
  if ("blob" in entry) return { files: [host.openBlob(entry.name, blobs[entry.blob])], chosen: 0 };
  // The hub shows a file at the one address, and sends it at the other.
  const isOnHub = parseLink(context, entry.url, hub.endpoint) !== null;
  const url = isOnHub ? entry.url.replace(/\/(blob|resolve)\//, "/resolve/") : entry.url;
  return { files: [await openUrl(url, accessTo(hub, context))], chosen: 0 };
}

/** One file, without its neighbours. */
export async function openEntry(context: Context, reading: Reading, entry: Entry): Promise<Readable> {
  const { files, chosen } = await listEntry(context, reading, entry);
  const file = chosen === undefined ? undefined : files[chosen];
  if (!file) throw invalid("a folder can only be the whole source");
  return file;
}
