import type { Preview, TensorReport } from "fewbits";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";

import { counted, messageOf } from "../format.js";
import { useAnswer } from "../hooks/useAnswer.js";
import { toOptions } from "../recipe.js";
import { type Grid, corner, levelsOf, typicalGroup } from "../statistics.js";
import type { Subject } from "./Insights.js";
import { Waiting } from "./Notices.js";
import { Picture } from "./Picture.js";

export function TensorPictures({
  engine,
  chosen,
  recipe,
  tensor: { name, scheme },
}: Subject & { tensor: TensorReport }): VNode {
  const { value, error, latest } = useAnswer(
    (signal) => engine.preview(chosen.source, name, { ...toOptions(recipe), ...chosen.hub, signal }),
    [name, recipe],
  );
  return (
    <section class="card" id="pictures" aria-labelledby="pictures-title" aria-busy={!value && !error}>
      <h2 id="pictures-title">
        {name} <small>in {scheme}, first rows</small>
      </h2>
      {error !== undefined && <p class="waiting">No picture: {messageOf(error)}</p>}
      {!latest && !error && <Waiting>Reading the tensor…</Waiting>}
      {latest && !error && (
        <>
          <Histogram preview={latest} />
          <HeatMaps preview={latest} />
        </>
      )}
    </section>
  );
}

function Histogram({ preview }: { preview: Preview }): VNode {
  const { before, groupSize } = preview;
  const [moved, setMoved] = useState<{ preview: Preview; group: number }>();
  const typical = useMemo(() => typicalGroup(preview), [preview]);
  const [group, groups] = [
    moved?.preview === preview ? moved.group : typical,
    Math.ceil(before.length / groupSize),
  ];
  const levels = levelsOf(preview, group);
  const caption = `${counted(levels.length, "level")} used by ${groups > 1 ? `block ${group + 1} of ${groups.toLocaleString("en")}` : "these rows"}`;
  return (
    <figure>
      <Picture
        label={`Histogram of ${counted(before.length, "weight")}, with the ${caption}`}
        draw={(plots, width) => plots.histogram(before, levels, width)}
        inputs={[preview, group]}
      />
      <figcaption class="action">
        <small>
          {counted(before.length, "weight")}, and as lines the {caption}.
          {groups > 1 && ` Every ${groupSize} weights get levels of their own.`}
        </small>
        {groups > 1 && (
          <input
            type="range"
            aria-label="Block"
            min={1}
            max={groups}
            value={group + 1}
            onInput={({ currentTarget }) => {
              setMoved({ preview, group: currentTarget.valueAsNumber - 1 });
            }}
          />
        )}
      </figcaption>
    </figure>
  );
}

function HeatMaps({ preview }: { preview: Preview }): VNode {
  const grids = useMemo(() => corner(preview), [preview]);
  const map = (title: string, grid: Grid): VNode => (
    <figure>
      <Picture
        label={`Heat map: ${title}`}
        draw={(plots, width) => plots.heatMap(grid, width)}
        inputs={[grid]}
      />
      <figcaption>
        <strong>{title}</strong>{" "}
        <small class="scale">
          −{grid.limit.toPrecision(2)}
          <span />
          {grid.limit.toPrecision(2)}
        </small>
      </figcaption>
    </figure>
  );
  return (
    <div class="heat-maps">
      {map("Before", grids.before)}
      {map("After", grids.after)}
      {map("Error", grids.error)}
    </div>
  );
}
