import type { Report } from "fewbits";
import type { VNode } from "preact";

import { bytes, counted } from "../format.js";

interface Props {
  plan: Report | undefined;
  fileName: string;
  onStart: (output?: FileSystemFileHandle) => void;
}

/** Only Chromium has it, so TypeScript's DOM library does not. */
interface SavePicker {
  showSaveFilePicker?: (options: { suggestedName: string }) => Promise<FileSystemFileHandle>;
}

export function Launcher({ plan, fileName, onStart }: Props): VNode {
  const picker = window as SavePicker;
  const saveAs = (): void => {
    // It rejects when the user closes the dialog.
    picker.showSaveFilePicker?.({ suggestedName: fileName }).then(onStart, () => undefined);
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
            Quantize to a file…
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

function Summary({ inputBytes, outputBytes, bitsPerWeight, tensors }: Report): VNode {
  const quantized = `${tensors.filter(({ scheme }) => scheme).length} of ${counted(tensors.length, "tensor")}`;
  return (
    <>
      <strong>
        {bytes(inputBytes)} becomes {bytes(outputBytes)}
      </strong>
      <small>
        {outputBytes.toLocaleString("en")} bytes, {bitsPerWeight.toFixed(2)} bits per weight, {quantized}{" "}
        quantized
      </small>
    </>
  );
}
