// The two ways to a better GGUF file than a preset's.

import type { Effort } from "fewbits";
import type { VNode } from "preact";

import { bytes, roughDuration } from "../format.js";
import type { Purpose } from "../state/purpose.js";
import { Field } from "./Field.js";
import { FileField } from "./FileField.js";
import { Note } from "./Notices.js";

/** A tab that takes more of the device's memory is likely to be ended. */
const MEMORY_SHARE = 0.5;

export function Fitting({ purpose, canRun }: { purpose: Purpose; canRun: boolean }): VNode {
  const { size = "", calibrate = false, calibrationText } = purpose.recipe.extras;
  const effort = purpose.plan.value.value?.calibration;
  return (
    <div id="fitting">
      <Field label="Fit a size" help="In place of a scheme: the file of at most this size that loses least">
        <input
          type="text"
          id="size"
          placeholder="such as 2GB"
          spellcheck={false}
          autocapitalize="off"
          value={size}
          onInput={({ currentTarget }) => {
            purpose.setExtras({ size: currentTarget.value });
          }}
        />
      </Field>
      {canRun && (
        <Field
          label="Calibrate"
          help={
            effort
              ? describe(effort)
              : "Runs the model on a text as it rounds. It takes far longer, and loses much less"
          }
        >
          <input
            type="checkbox"
            id="calibrate"
            role="switch"
            checked={calibrate}
            onChange={({ currentTarget }) => {
              purpose.setExtras({ calibrate: currentTarget.checked });
            }}
          />
        </Field>
      )}
      {calibrate && (
        <FileField
          id="calibration-text"
          label="Text"
          help="Your own, in UTF-8, in place of fewbits’ model-written mix of prose, chat, code and languages"
          files={[calibrationText]}
          onChange={([file]) => {
            purpose.setExtras({ calibrationText: file });
          }}
        />
      )}
      {effort && isTooMuch(effort) && (
        <Note>
          This device may not have the memory for that, and the browser would then end the page. The command
          has the same option.
        </Note>
      )}
    </div>
  );
}

function describe({ seconds = 0, memoryBytes, tokens }: Effort): string {
  return `On ${tokens.toLocaleString("en")} tokens. Expect about ${roughDuration(seconds)} and ${bytes(memoryBytes)} of memory`;
}

/** Only Chromium tells, in GiB. */
function isTooMuch({ memoryBytes }: Effort): boolean {
  const { deviceMemory = Infinity } = navigator as { deviceMemory?: number };
  return memoryBytes > MEMORY_SHARE * deviceMemory * 2 ** 30;
}
