import type { Engine, Inspection } from "fewbits";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

import { useAnswer } from "../hooks/useAnswer.js";
import { useJob } from "../hooks/useJob.js";
import type { Chosen } from "../model.js";
import { type Recipe, toOptions } from "../recipe.js";
import { stemOf } from "../usage.js";
import { Insights } from "./Insights.js";
import { Launcher } from "./Launcher.js";
import { Problem, Warnings } from "./Notices.js";
import { Options } from "./Options.js";
import { ProgressCard } from "./ProgressCard.js";
import { type Offer, Purposes } from "./Purposes.js";
import { Result } from "./Result.js";

export interface Opened {
  engine: Engine;
  chosen: Chosen;
  inspection: Inspection;
  onBusy: (busy: boolean) => void;
}

/** Holds the recipe, and shows what follows from it. */
export function Choices({
  engine,
  chosen,
  inspection,
  onBusy,
  offers,
  first,
}: Opened & { offers: Offer[]; first: Offer }): VNode {
  const [recipe, setRecipe] = useState(first.recipe);
  const offerFor = ({ format }: Recipe): Offer =>
    offers.find((offer) => offer.format.name === format) ?? first;
  const offer = offerFor(recipe);
  const changed = useAnswer(
    async (signal) => {
      const options = { ...toOptions(recipe), ...chosen.hub, signal };
      return {
        offer,
        report: recipe === offer.recipe ? offer.plan.value : await engine.plan(chosen.source, options),
      };
    },
    [recipe],
  );
  const plan = recipe === offer.recipe ? offer.plan : { value: changed.value?.report, error: changed.error };

  const job = useJob(engine, chosen);
  const { running, finished } = job;
  const isRunning = Boolean(running);
  useEffect(() => {
    onBusy(isRunning);
  }, [isRunning]);
  useEffect(() => {
    if (chosen.startsAtOnce) job.start(recipe);
  }, []);

  // While a changed plan is on its way the last one stands in, so that the table's controls keep the focus.
  const standIn = changed.latest?.offer === offer ? changed.latest.report : undefined;
  const report = finished?.recipe === recipe ? finished.report : (plan.value ?? standIn);
  const { format } = offer;
  const warnings = plan.value?.warnings ?? [];
  return (
    <>
      <fieldset class="card" disabled={isRunning} aria-label="Output">
        <Purposes
          offers={offers.map((each) => (each === offer ? { format, recipe, plan } : each))}
          chosen={recipe.format}
          onChoose={setRecipe}
        />
        <Options
          key={format.name}
          schemes={engine.schemes}
          format={format}
          recipe={recipe}
          onChange={setRecipe}
        />
        <Problem error={plan.error} />
        <Warnings warnings={warnings} />
        <Launcher
          plan={plan.value}
          fileName={stemOf(chosen.name, recipe.scheme) + format.extension}
          onStart={(output) => {
            job.start(recipe, output);
          }}
        />
      </fieldset>
      <Problem error={job.error} />
      {running && <ProgressCard {...running} threads={engine.threads} onCancel={job.cancel} />}
      {finished && (
        <Result
          {...finished}
          shown={warnings}
          stem={stemOf(chosen.name, finished.recipe.scheme)}
          extension={offerFor(finished.recipe).format.extension}
          architecture={inspection.architecture}
          threads={engine.threads}
          onDownload={job.pinResult}
        />
      )}
      {report && (
        <div key={format.name} class="insights" inert={isRunning}>
          <Insights
            engine={engine}
            chosen={chosen}
            format={format}
            recipe={recipe}
            report={report}
            onChange={setRecipe}
          />
        </div>
      )}
    </>
  );
}
