import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { bytes, counted, decibels, duration, percent } from "../format.js";
import { useDownloadUrl } from "../hooks/useDownloadUrl.js";
import { PURPOSES } from "../purposes.js";
import { describe } from "../state/recipe.js";
import type { Result } from "../state/results.js";
import type { Store } from "../state/store.js";
import { LossSection } from "./Loss.js";
import { Figures, Note, Warnings } from "./Notices.js";
import { TryIt } from "./TryIt.js";

interface Props {
  store: Store;
  result: Result;
  threads: number;
}

export function ResultCard({ store, result, threads }: Props): VNode {
  const { outcome, seconds, siblings, files, isSaved, gives } = result;
  const { recipe, inputBytes, outputBytes, bitsPerWeight, error } = outcome;
  const isCurrent = store.isResultCurrent.value;
  const warningsAbove = isCurrent ? store.bench?.purpose?.plan.value.latest?.warnings : undefined;
  const figures = {
    "Of the original": percent(outputBytes, inputBytes),
    "Bits per weight": bitsPerWeight.toFixed(2),
    "Signal to noise": error && decibels(error.snrDb),
    "Largest error": error?.maxError.toPrecision(3),
    Time: duration(seconds),
  };
  const name =
    outcome.output + (files.length > 1 ? `, and ${counted(files.length - 1, "further part")}` : "");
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
          <small>{isSaved ? `Saved as ${name}` : name}</small>
        </div>
        {!isSaved && (
          <div class="row">
            {files.map((file, index) => (
              <Download key={file.name} store={store} result={result} file={file}>
                {files.length > 1 ? `Download part ${index + 1}` : "Download"}
              </Download>
            ))}
          </div>
        )}
      </div>
      {siblings > 0 && (
        <Note>The same job made {counted(siblings, "other size")}, in your results below.</Note>
      )}
      <Figures figures={figures} />
      <Warnings warnings={outcome.warnings.filter((warning) => !warningsAbove?.includes(warning))} />
      {(recipe.format === "gguf" ? outcome.usage : [outcome.usage.join("\n")]).filter(Boolean).map((text) => (
        <Snippet key={text} text={text} />
      ))}
      <LossSection store={store} result={result} />
      {recipe.format === "gguf" && gives !== "scores" && (
        <TryIt files={files} threads={threads} isEmbedder={gives === "embeddings"} />
      )}
    </section>
  );
}

function Download({
  store,
  result,
  file,
  children,
}: Omit<Props, "threads"> & { file: File; children: string }): VNode {
  const url = useDownloadUrl(file);
  const onMenu = (): void => {
    store.results.noteReading(result);
  };
  return (
    <a
      class={result.files.length > 1 && result.downloaded.includes(file.name) ? "button" : "button primary"}
      href={url}
      download={file.name}
      onClick={() => {
        store.results.noteDownload(result, file);
      }}
      onAuxClick={onMenu}
      onContextMenu={onMenu}
    >
      {children}
    </a>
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
