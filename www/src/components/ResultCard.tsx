import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { bytes, decibels, duration, percent } from "../format.js";
import { useDownloadUrl } from "../hooks/useDownloadUrl.js";
import { PURPOSES } from "../purposes.js";
import { describe } from "../state/recipe.js";
import type { Result } from "../state/results.js";
import type { Store } from "../state/store.js";
import { loadingLines } from "../usage.js";
import { Figures, Note, Warnings } from "./Notices.js";
import { TryIt } from "./TryIt.js";

interface Props {
  store: Store;
  result: Result;
  file: File;
  threads: number;
}

export function ResultCard({ store, result, file, threads }: Props): VNode {
  const { outcome, seconds, stem, extension, gives } = result;
  const { recipe, inputBytes, outputBytes, bitsPerWeight, error } = outcome;
  const isSaved = result.savedAs !== undefined;
  const isCurrent = store.isResultCurrent.value;
  const warningsAbove = isCurrent ? store.bench?.purpose?.plan.value.latest?.warnings : undefined;
  const url = useDownloadUrl(file);
  const onDownload = (): void => {
    store.results.noteDownload(result);
  };
  const onMenu = (): void => {
    store.results.noteReading(result);
  };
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
    <section
      class={`card result ${isCurrent ? "" : "outdated"}`}
      id="result"
      aria-label="Result"
      tabIndex={-1}
    >
      {!isCurrent && (
        <Note>
          This result is from earlier choices: {PURPOSES[recipe.format].noun} in {describe(recipe)}.
        </Note>
      )}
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
            onAuxClick={onMenu}
            onContextMenu={onMenu}
          >
            Download
          </a>
        )}
      </div>
      <Figures figures={figures} />
      <Warnings warnings={outcome.warnings.filter((warning) => !warningsAbove?.includes(warning))} />
      <Snippet text={loadingLines(recipe.format, savedStem || stem, gives)} />
      {recipe.format === "gguf" && gives !== "scores" && (
        <TryIt file={file} threads={threads} isEmbedder={gives === "embeddings"} />
      )}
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
