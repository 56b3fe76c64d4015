// The base of a model that is a LoRA adapter.

import type { Engine, Inspection, SourceOptions } from "fewbits";

import type { Chosen } from "../model.js";

/** The page asks the user for another. */
export class NoBase extends Error {
  constructor(
    readonly adapter: Chosen,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** What the merged model will be like: its base, with the adapter's files. */
export async function inspectMerged(
  engine: Engine,
  chosen: Chosen,
  own: Inspection,
  options: SourceOptions,
): Promise<Inspection> {
  const { base: name = null, revision = null } = own.adapter ?? {};
  const isId = name !== null && (await engine.parseLink(name, options))?.id === name;
  const source = chosen.base?.source ?? (isId ? name : undefined);
  if (source === undefined) {
    const known = name === null ? "does not name it" : `was trained on “${name}”, which is no model id`;
    throw new NoBase(chosen, `${chosen.name} is a LoRA adapter, and needs its base model. It ${known}.`);
  }
  try {
    const base = await engine.inspect(source, {
      ...options,
      revision: chosen.base ? undefined : (revision ?? undefined),
    });
    return {
      ...base,
      adapter: own.adapter,
      files: [...own.files, ...base.files],
      bytes: own.bytes + base.bytes,
    };
  } catch (cause) {
    if (options.signal?.aborted || !(cause instanceof Error)) throw cause;
    throw new NoBase(
      chosen,
      `${chosen.name} is a LoRA adapter, and its base did not open: ${cause.message}`,
      { cause },
    );
  }
}
