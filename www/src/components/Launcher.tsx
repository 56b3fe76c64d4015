import type { VNode } from "preact";

import { bytes, counted } from "../format.js";
import type { Planned } from "../state/purpose.js";
import type { Place } from "../state/subject.js";

interface Props {
  plan: Planned | undefined;
  onStart: (output?: Place) => void;
}

/** Only Chromium has these, so TypeScript's DOM library does not. */
interface SavePicker {
  showSaveFilePicker?: (options: { suggestedName: string }) => Promise<FileSystemFileHandle>;
  showDirectoryPicker?: (options: { mode: "readwrite" }) => Promise<FileSystemDirectoryHandle>;
}

export function Launcher({ plan, onStart }: Props): VNode {
  const picker = window as SavePicker;
  const isSeveral = plan !== undefined && (plan.others.length > 0 || plan.files !== undefined);
  const saveAs = (): void => {
    const picking: Promise<Place> | undefined = isSeveral
      ? picker.showDirectoryPicker?.({ mode: "readwrite" })
      : picker.showSaveFilePicker?.({ suggestedName: plan?.output ?? "" });
    // It rejects when the user closes the dialog.
    picking?.then(onStart, () => undefined);
  };
  return (
    <div class="action">
      <p id="plan" role="status">
        {plan && <Summary {...plan} />}
      </p>
      <div class="row">
        {picker.showSaveFilePicker && (
          <button
            type="button"
            disabled={!plan}
            onClick={saveAs}
            title="Writes straight to your disk, so a large model needs its room only once"
          >
            Quantize to a {isSeveral ? "folder" : "file"}…
          </button>
        )}
        <button
          type="button"
          id="start"
          class="primary"
          disabled={!plan}
          onClick={() => {
            onStart();
          }}
        >
          Quantize
        </button>
      </div>
    </div>
  );
}

function Summary(plan: Planned): VNode {
  const { inputBytes, outputBytes, bitsPerWeight, tensors, files, others, calibration } = plan;
  if (calibration?.isOpen) {
    return (
      <>
        <strong>
          {bytes(inputBytes)} becomes at most {bytes(outputBytes)}
        </strong>
        <small>The types are chosen as the model runs</small>
      </>
    );
  }
  const quantized = `${tensors.filter(({ scheme }) => scheme).length} of ${counted(tensors.length, "tensor")}`;
  return (
    <>
      <strong>
        {bytes(inputBytes)} becomes {bytes(outputBytes)}
        {files && ` in ${files.length} parts`}
      </strong>
      <small>
        {outputBytes.toLocaleString("en")} bytes, {bitsPerWeight.toFixed(2)} bits per weight, {quantized}{" "}
        quantized
      </small>
      {others.length > 0 && (
        <small>
          Also {others.map((other) => `${other.scheme} with ${bytes(other.outputBytes)}`).join(", ")}
        </small>
      )}
    </>
  );
}
