import type { VNode } from "preact";

import type { Bench } from "../state/bench.js";
import type { Purpose } from "../state/purpose.js";
import { TensorPictures } from "./TensorPictures.js";
import { TensorTable } from "./TensorTable.js";
import { Tradeoff } from "./Tradeoff.js";

export function Insights({ bench, purpose }: { bench: Bench; purpose: Purpose }): VNode | null {
  const { latest, error } = purpose.plan.value;
  if (!latest) return null;
  const tensor = purpose.pictured.value;
  return (
    <>
      {!error && <Tradeoff bench={bench} purpose={purpose} />}
      <TensorTable purpose={purpose} />
      {!error && tensor && <TensorPictures bench={bench} purpose={purpose} tensor={tensor} />}
    </>
  );
}
