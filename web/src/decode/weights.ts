import { FewbitsError } from "../errors.js";
import * as wasm from "../wasm/decoders/fewbits.js";
import type { Header } from "./header.js";
import { Parts } from "./parts.js";
import { decode } from "./schemes.js";
import { type Surroundings, loaderOf, openFile } from "./source.js";
import type { OpenOptions, Weights, WeightsSource } from "./types.js";

const load = loaderOf(wasm.default);

export async function openWeights(
  surroundings: Surroundings,
  source: WeightsSource,
  options: OpenOptions,
): Promise<Weights> {
  const [{ file, header }] = await Promise.all([openFile(surroundings, source, options), load(surroundings)]);
  addPlainRecords(header);
  const { stored, records, metadata } = header;
  const tensors = [...records].map(([name, { dtype, shape, scheme }]) => ({
    name,
    dtype,
    shape,
    scheme: scheme || null,
  }));
  // One at a time, because a file has one stream.
  let idle: Promise<unknown> = Promise.resolve();
  return {
    tensors: tensors.sort((a, b) => (a.name < b.name ? -1 : 1)),
    metadata,
    async get(name) {
      const record = records.get(name);
      if (!record) {
        throw new FewbitsError({
          code: "not-found",
          message: `there is no tensor ${JSON.stringify(name)}`,
          tensor: name,
        });
      }
      const values = idle
        .then(() => decode(wasm, new Parts(file, name, record, stored)))
        .finally(() => file.close?.());
      idle = values.then(
        () => undefined,
        () => undefined,
      );
      return values;
    },
  };
}

/** An array that is no part of a quantized tensor is a tensor of its own. */
function addPlainRecords({ stored, records }: Header): void {
  const claimed = new Set([...records.values()].flatMap(({ parts }) => Object.values(parts)));
  for (const [name, { dtype, shape }] of stored) {
    if (claimed.has(name)) continue;
    records.set(name, { scheme: "", dtype, shape, parts: { values: name }, parameters: null });
  }
}
