// Tells what kind of source the caller has given.

import { invalid } from "./errors.js";
import type { Platform } from "./platform.js";
import type { Entry, Hub, Reading } from "./protocol.js";
import type { ModelOptions, Source } from "./types/options.js";

const MODEL_ID = /^\w[\w.-]*\/\w[\w.-]*(?<!\.(safetensors|gguf|json))$/i;

export function toReading(platform: Platform, source: Source, options: ModelOptions): Reading {
  const isList = typeof source !== "string" && Symbol.iterator in Object(source);
  const items: unknown[] = isList ? [...(source as Iterable<unknown>)] : [source];
  const blobs: Blob[] = [];
  const toEntry = (item: unknown, name: string): Entry => {
    const located =
      typeof item === "string" || item instanceof URL ? platform.locate(item, false) : undefined;
    if (located) return located;
    if (!(item instanceof Blob)) throw invalid("a file must be a File, a Blob, a URL or, in Node, a path");
    return {
      name: item instanceof File ? item.webkitRelativePath || item.name : name,
      blob: blobs.push(item) - 1,
    };
  };
  const { revision } = options;
  const imatrix = options.imatrix === undefined ? undefined : toEntry(options.imatrix, "imatrix");
  const common = { imatrix, hub: toHub(platform, options), blobs };
  if (typeof source === "string" && MODEL_ID.test(source) && !platform.locate(source, true)) {
    return { source: { id: source, revision: revision ?? "main" }, ...common };
  }
  if (revision !== undefined) throw invalid("a revision needs a model id as the source");
  return {
    source: items.map((item, index) => toEntry(item, `blob-${index + 1}-of-${items.length}.safetensors`)),
    ...common,
  };
}

function toHub(platform: Platform, options: ModelOptions): Hub {
  const defaults = platform.hub();
  const endpoint = options.endpoint ?? defaults.endpoint ?? "https://huggingface.co";
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    throw invalid(
      `the endpoint is ${JSON.stringify(endpoint)}, but must be a URL that starts with https:// or http://`,
    );
  }
  const token = (options.token ?? defaults.token)?.trim();
  if (token && /[^!-~]/.test(token)) throw invalid("the token has a space or a special character in it");
  return { endpoint: endpoint.replace(/\/+$/, ""), token };
}
