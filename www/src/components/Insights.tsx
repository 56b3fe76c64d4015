import type { Engine, FormatInfo, Report } from "fewbits";
import type { VNode } from "preact";
import { useState } from "preact/hooks";

import type { Chosen } from "../model.js";
import { type Recipe, withOverride } from "../recipe.js";
import { TensorPictures } from "./TensorPictures.js";
import { TensorTable } from "./TensorTable.js";
import { Tradeoff } from "./Tradeoff.js";

export interface Subject {
  engine: Engine;
  chosen: Chosen;
  format: FormatInfo;
  recipe: Recipe;
}

export function Insights({
  report,
  onChange,
  ...subject
}: Subject & { report: Report; onChange: (recipe: Recipe) => void }): VNode {
  const [picked, pick] = useState<string>();
  const quantized = report.tensors.filter(({ scheme }) => scheme);
  // One from the middle is more typical than the embedding.
  const tensor = quantized.find(({ name }) => name === picked) ?? quantized[quantized.length >> 1];
  const { format, recipe } = subject;
  return (
    <>
      <Tradeoff {...subject} onChange={onChange} />
      <TensorTable
        tensors={report.tensors}
        // A checkpoint of transformers has one scheme.
        schemes={format.name === "transformers" ? [] : format.schemes}
        overrides={recipe.overrides}
        picked={tensor?.name}
        onPick={pick}
        onOverride={(name, override) => {
          onChange(withOverride(recipe, name, override));
        }}
      />
      {tensor && <TensorPictures {...subject} tensor={tensor} />}
    </>
  );
}
