import type { Engine, FormatInfo } from "fewbits";
import type { VNode } from "preact";

import { useAnswer } from "../hooks/useAnswer.js";
import type { Chosen } from "../model.js";
import { PURPOSES, defaultRecipe, toOptions } from "../recipe.js";
import { Choices, type Opened } from "./Choices.js";
import { ModelSummary } from "./ModelSummary.js";
import { Waiting } from "./Notices.js";
import type { Offer } from "./Purposes.js";

/** Everything about one model. */
export function Workbench(props: Opened): VNode {
  const { engine, chosen, inspection } = props;
  const { value: offers } = useAnswer((signal) => {
    const formats = Object.keys(PURPOSES).flatMap((name) =>
      engine.formats.filter((format) => format.name === name),
    );
    return Promise.all(formats.map((format) => offer(engine, chosen, format, signal)));
  }, []);
  // The first purpose that the model allows; failing that, the first of all, whose options may help.
  const first = offers?.find(({ plan }) => plan.value) ?? offers?.[0];
  return (
    <>
      <ModelSummary name={chosen.name} inspection={inspection} />
      {offers && first ? (
        <Choices {...props} offers={offers} first={first} />
      ) : (
        <Waiting>Working out each output’s size…</Waiting>
      )}
    </>
  );
}

async function offer(
  engine: Engine,
  { source, hub }: Chosen,
  format: FormatInfo,
  signal: AbortSignal,
): Promise<Offer> {
  const recipe = defaultRecipe(format);
  const plan = await engine.plan(source, { ...toOptions(recipe), ...hub, signal }).then(
    (value) => ({ value }),
    (error: unknown) => ({ error }),
  );
  return { format, recipe, plan };
}
