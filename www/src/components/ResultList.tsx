import type { VNode } from "preact";

import { focusAround } from "../focus.js";
import { bytes, decibels } from "../format.js";
import { useDownloadUrl } from "../hooks/useDownloadUrl.js";
import { describe } from "../state/recipe.js";
import { type Result, isSafe, isStored } from "../state/results.js";
import type { Store } from "../state/store.js";
import { LossLine } from "./Loss.js";

export function ResultList({ store }: { store: Store }): VNode {
  return (
    <section class="card" id="results" aria-labelledby="results-title">
      <h2 id="results-title">
        Your results <small>until you leave this page</small>
      </h2>
      <ul>
        {store.results.list.map((result) => (
          <Entry key={result.id} store={store} result={result} />
        ))}
      </ul>
    </section>
  );
}

function Entry({ store, result }: { store: Store; result: Result }): VNode {
  const { results } = store;
  const { recipe, output: name, outputBytes, error } = result.outcome;
  const stored = isStored(result) ? result.files : [];
  const remove = ({ currentTarget }: { currentTarget: Element }): void => {
    // The list goes with its last entry.
    focusAround(results.list.length > 1 ? currentTarget : (currentTarget.closest("main") ?? currentTarget));
    results.remove(result);
  };
  return (
    <li>
      <div>
        <strong>{name}</strong> <small>{describe(recipe)}</small> <small>{statusOf(result)}</small>
        <LossLine store={store} result={result} />
      </div>
      <span>{bytes(outputBytes)}</span> <span>{error && decibels(error.snrDb)}</span>
      <div class="row">
        {stored.map((file, index) => (
          <Download
            key={file.name}
            file={file}
            onDone={() => {
              results.noteDownload(result, file);
            }}
          >
            {stored.length > 1 ? `Part ${index + 1}` : "Download"}
          </Download>
        ))}
        <button type="button" aria-label={`Remove ${name}`} onClick={remove}>
          Remove
        </button>
      </div>
    </li>
  );
}

function Download({ file, onDone, children }: { file: File; onDone: () => void; children: string }): VNode {
  const url = useDownloadUrl(file);
  const download = (): void => {
    Object.assign(document.createElement("a"), { href: url, download: file.name }).click();
    onDone();
  };
  return (
    <button type="button" aria-label={`Download ${file.name}`} onClick={download}>
      {children}
    </button>
  );
}

function statusOf(result: Result): string {
  if (result.isSaved) return "On your disk";
  if (result.files.length === 0) return "Downloaded, then deleted here to make room";
  if (isSafe(result)) return "Downloaded";
  return result.downloaded.length > 0 ? "Some parts are only in this page" : "Only in this page";
}
