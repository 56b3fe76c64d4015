// Finds the base of a source that is a LoRA adapter, and merges the two.

import { FewbitsError } from "../errors.js";
import type { Listing } from "../io/listing.js";
import type { Reading } from "../protocol/messages.js";
import type { FormatName } from "../types/options.js";
import type { Adapter } from "../types/results.js";
import type { Model } from "../wasm/single/fewbits.js";
import type { Context } from "./context.js";
import { open } from "./drive.js";
import type { Input } from "./input.js";
import { freeAndThrow } from "./owned.js";
import { listSource, parseLink } from "./source.js";

/** An adapter whose base is not to be found stays as it is, and its plan says what to do. */
export async function openMerged(
  context: Context,
  reading: Reading,
  input: Input,
  formats: FormatName[],
): Promise<Model> {
  const model = await open(context, input, formats);
  let base: Model;
  try {
    const adapter = JSON.parse(model.adapter()) as Adapter | null;
    if (!adapter && !reading.base) return model;
    model.checkAdapter();
    const listing = reading.base
      ? await listSource(context, { ...reading, ...reading.base })
      : await listNamed(context, reading, input.listing, adapter);
    if (!listing) return model;
    input.turnTo(listing);
    base = await open(context, input, formats);
  } catch (error) {
    freeAndThrow(model, error);
  }
  return model.mergedInto(base);
}

/** An adapter's config can name an id, and never a URL. Only one on the disk has a say about this machine's files. */
async function listNamed(
  context: Context,
  reading: Reading,
  own: Listing,
  adapter: Adapter | null,
): Promise<Listing | undefined> {
  const name = adapter?.base;
  if (!name) return undefined;
  if (own.id === undefined && reading.entries.every((entry) => "path" in entry)) {
    const onDisk = await context.host.list(name, context.wasm.looksInto).catch(() => undefined);
    if (onDisk) return onDisk;
  }
  if (parseLink(context, name, reading.hub.endpoint)?.id !== name) return undefined;
  const named = {
    possibleLink: name,
    revision: adapter.revision ?? undefined,
    entries: [{ unusable: true as const }],
  };
  return listSource(context, { ...reading, ...named }).catch((error: unknown) => {
    if (!(error instanceof FewbitsError)) throw error;
    const message = `the adapter needs its base model: ${error.message}; or give the base's id or folder with the option "base"`;
    throw new FewbitsError({ code: error.code, message, file: error.file });
  });
}
