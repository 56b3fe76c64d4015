import type { Preview } from "fewbits";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";

import { counted, messageOf } from "../format.js";
import { isAwaited } from "../state/answer.js";
import type { Bench } from "../state/bench.js";
import { mayPass } from "../state/faults.js";
import type { Purpose } from "../state/purpose.js";
import type { Tensor } from "../state/rows.js";
import { type Grid, corner, levelsOf, typicalGroup } from "../statistics.js";
import { Problem, Waiting } from "./Notices.js";
import { Picture } from "./Picture.js";

export function TensorPictures({
  bench,
  purpose,
  tensor,
}: {
  bench: Bench;
  purpose: Purpose;
  tensor: Tensor;
}): VNode {
  const preview = purpose.preview.value;
  const { error } = preview;
  const shown = error ? undefined : preview.latest;
  // The heading is that of the pictures below it, also while others are on their way.
  const { id, scheme } = shown?.tensor ?? tensor;
  return (
    <section class="card" id="pictures" aria-labelledby="pictures-title" aria-busy={isAwaited(preview)}>
      <h2 id="pictures-title">
        {id}{" "}
        <small>
          in {scheme}, first rows{purpose.recipe.extras.calibrate && ", without calibration"}
        </small>
      </h2>
      {mayPass(error) && <Problem error={error} asker={bench} />}
      {error !== undefined && !mayPass(error) && <p class="waiting">No picture: {messageOf(error)}</p>}
      {!shown && !error && <Waiting>Reading the tensor…</Waiting>}
      {shown && (
        <>
          <Histogram preview={shown.values} />
          <HeatMaps preview={shown.values} />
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
