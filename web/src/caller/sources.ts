// Turns the caller's source into what the worker needs to read it.

import { invalid } from "../errors.js";
import type { Hub } from "../io/gateway.js";
import { type Entry, type Reading, type Whereabouts, notAFile } from "../protocol/messages.js";
import type { ModelOptions, Source, SourceFile, SourceOptions } from "../types/options.js";
import { optionalText, toIds } from "./arguments.js";
import type { Platform } from "./platform.js";

/** What a call reads beside its source. */
export interface Places extends ModelOptions {
  text?: SourceFile | undefined;
  evaluated?: Source | undefined;
}

export function toReading(platform: Platform, source: Source, options: Places): Reading {
  const blobs: Blob[] = [];

  /** `blobName` is for a Blob that is not a File. */
  const toEntry = (file: unknown, blobName: string): Entry => {
    if (typeof file === "string" || file instanceof URL) {
      return platform.locate(file) ?? { unusable: true };
    }
    if (!(file instanceof Blob)) throw notAFile();
    const name = file instanceof File ? file.webkitRelativePath || file.name : blobName;
    blobs.push(file);
    return { name, blob: blobs.length - 1 };
  };

  const toWhereabouts = (source: Source, revision?: string, blobName?: string): Whereabouts => {
    if (ArrayBuffer.isView(source) || source instanceof ArrayBuffer) {
      throw invalid("a source cannot be bytes as they are; pass `new Blob([bytes])`");
    }
    const link = typeof source === "string" || source instanceof URL ? String(source) : undefined;
    const isList = typeof source !== "string" && Symbol.iterator in Object(source);
    const files: unknown[] = isList ? [...(source as Iterable<unknown>)] : [source];
    // The model crate takes files that are named like this as the shards of one model.
    const shardName = (index: number): string => `blob-${index + 1}-of-${files.length}.safetensors`;
    return {
      // A file that exists goes before an id of the same name.
      possibleLink: link !== undefined && !platform.exists(link) ? link : undefined,
      revision,
      entries: files.map((file, index) => toEntry(file, blobName ?? shardName(index))),
    };
  };

  const { tokenizer, chatTemplate, ids, text, evaluated } = options;
  // No path or URL has the marks of Jinja in it.
  const template =
    typeof chatTemplate === "string" && /\{[{%]/.test(chatTemplate) ? new Blob([chatTemplate]) : chatTemplate;
  // Nor a line break.
  const sample = typeof text === "string" && text.includes("\n") ? new Blob([text]) : text;
  return {
    ...toWhereabouts(source, optionalText(options.revision, "revision")),
    base: options.base === undefined ? undefined : toWhereabouts(options.base),
    tokenizer: tokenizer === undefined ? undefined : toWhereabouts(tokenizer, undefined, "tokenizer.json"),
    chatTemplate: template === undefined ? undefined : toEntry(template, "the chat template"),
    ids:
      ids === undefined
        ? undefined
        : Array.isArray(ids)
          ? toEntry(new Blob([toIds(ids)]), "ids.json")
          : toEntry(ids, "ids"),
    imatrix: options.imatrix === undefined ? undefined : toEntry(options.imatrix, "imatrix"),
    text: sample === undefined ? undefined : toEntry(sample, "the text"),
    evaluated: evaluated === undefined ? undefined : toWhereabouts(evaluated),
    hub: toHub(platform, options),
    blobs,
  };
}

export function toHub(platform: Platform, options: SourceOptions): Hub {
  const defaults = platform.hub();
  const endpoint =
    optionalText(options.endpoint, "endpoint") ?? defaults.endpoint ?? "https://huggingface.co";
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    throw invalid(
      `the endpoint is ${JSON.stringify(endpoint)}, but must be a URL that starts with https:// or http://`,
    );
  }
  const ownToken = optionalText(options.token, "token");
  const token = (ownToken ?? defaults.token)?.trim();
  // It goes into a header, so it must be visible ASCII.
  if (token && /[^!-~]/.test(token)) throw invalid("the token has a space or a special character in it");
  return {
    endpoint: endpoint.replace(/\/+$/, ""),
    token,
    isTokenSaved: ownToken === undefined && defaults.isTokenSaved,
    offlineCache: defaults.offlineCache,
  };
}
