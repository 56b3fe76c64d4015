// Adds to a recipe what its options name as files.

import { FewbitsError } from "../errors.js";
import { type Readable, readPart } from "../io/readable.js";
import type { Reading, Whereabouts } from "../protocol/messages.js";
import type { Recipe } from "../wasm/single/fewbits.js";
import type { Context } from "./context.js";
import { feed } from "./drive.js";
import { Input } from "./input.js";
import { listSource, openEntry } from "./source.js";

/** Gives the files that it has read, which no output may replace. */
export async function addFiles(context: Context, reading: Reading, recipe: Recipe): Promise<Readable[]> {
  const { Recipe } = context.wasm;
  const options = [
    [reading.imatrix, Recipe.imatrixBytes(), "setImatrix"],
    [reading.chatTemplate, Recipe.chatTemplateBytes(), "setChatTemplate"],
    [reading.ids, Recipe.idsBytes(), "setIds"],
  ] as const;
  const used: Readable[] = [];
  for (const [entry, limit, setter] of options) {
    if (!entry) continue;
    const file = await openEntry(context, reading, entry);
    const bytes = await readPart(file, 0, Math.min(file.size, limit)).finally(() => file.close?.());
    recipe[setter](file.name, bytes);
    used.push(file);
  }
  if (reading.tokenizer) used.push(...(await addTokenizer(context, reading, reading.tokenizer, recipe)));
  return used;
}

async function addTokenizer(
  context: Context,
  reading: Reading,
  place: Whereabouts,
  recipe: Recipe,
): Promise<Set<Readable>> {
  let input: Input | undefined;
  try {
    input = new Input(await listSource(context, { ...reading, ...place }));
    recipe.setTokenizer(await feed(context, input, { formats: [], isTokenizer: true }));
    return input.used;
  } catch (error) {
    if (!(error instanceof FewbitsError)) throw error;
    throw new FewbitsError({
      code: error.code,
      message: `the option "tokenizer": ${error.message}`,
      file: error.file,
    });
  } finally {
    input?.close();
  }
}
