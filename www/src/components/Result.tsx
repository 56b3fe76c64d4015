import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import { bytes, decibels, duration, percent } from "../format.js";
import { useFocus } from "../hooks/useFocus.js";
import type { Finished } from "../hooks/useJob.js";
import { loadingLines } from "../usage.js";
import { Figures, Warnings } from "./Notices.js";
import { TryIt } from "./TryIt.js";

interface Props extends Finished {
  /** The warnings that are on the page already. */
  shown: string[];
  stem: string;
  extension: string;
  architecture: string | null;
  threads: number;
  onDownload: () => void;
}

export function Result({
  recipe,
  report,
  seconds,
  file,
  isSaved,
  shown,
  stem,
  extension,
  architecture,
  threads,
  onDownload,
}: Props): VNode {
  const { inputBytes, outputBytes, bitsPerWeight, error } = report;
  const url = useMemo(() => URL.createObjectURL(file), [file]);
  useEffect(
    () => () => {
      URL.revokeObjectURL(url);
    },
    [url],
  );
  const figures = {
    "Of the original": percent(outputBytes, inputBytes),
    "Bits per weight": bitsPerWeight.toFixed(2),
    "Signal to noise": error && decibels(error.snrDb),
    "Largest error": error?.maxError.toPrecision(3),
    Time: duration(seconds),
  };
  const savedStem =
    isSaved &&
    file.name.endsWith(extension) &&
    /^\w[\w.-]*$/.test(file.name) &&
    file.name.slice(0, -extension.length);
  return (
    <section class="card result" id="result" aria-label="Result" tabIndex={-1} ref={useFocus()}>
      <div class="action">
        <div>
          <h2 id="sizes">
            {bytes(inputBytes)} → {bytes(outputBytes)}
          </h2>
          <small>{isSaved ? `Saved as ${file.name}` : stem + extension}</small>
        </div>
        {!isSaved && (
          <a
            class="button primary"
            href={url}
            download={stem + extension}
            onClick={onDownload}
            onAuxClick={onDownload}
            onContextMenu={onDownload}
          >
            Download
          </a>
        )}
      </div>
      <Figures figures={figures} />
      <Warnings warnings={report.warnings.filter((warning) => !shown.includes(warning))} />
      <Snippet text={loadingLines(recipe.format, savedStem || stem, architecture)} />
      {recipe.format === "gguf" && <TryIt file={file} threads={threads} />}
    </section>
  );
}

function Snippet({ text }: { text: string }): VNode {
  const [label, setLabel] = useState("Copy");
  const copy = (): void => {
    navigator.clipboard.writeText(text).then(
      () => {
        setLabel("Copied");
      },
      () => {
        setLabel("Not allowed");
      },
    );
  };
  return (
    <div class="snippet">
      <pre>
        <code>{text}</code>
      </pre>
      <button type="button" aria-live="polite" onClick={copy}>
        {label}
      </button>
    </div>
  );
}
