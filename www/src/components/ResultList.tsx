import type { VNode } from "preact";

import { focusAround } from "../focus.js";
import { bytes, decibels } from "../format.js";
import { useDownloadUrl } from "../hooks/useDownloadUrl.js";
import { describe } from "../state/recipe.js";
import { type Result, type Results, isStored } from "../state/results.js";

export function ResultList({ results }: { results: Results }): VNode {
  return (
    <section class="card" id="results" aria-labelledby="results-title">
      <h2 id="results-title">
        Your results <small>until you leave this page</small>
      </h2>
      <ul>
        {results.list.map((result) => (
          <Entry key={result.id} results={results} result={result} />
        ))}
      </ul>
    </section>
  );
}

function Entry({ results, result }: { results: Results; result: Result }): VNode {
  const { recipe, outputBytes, error } = result.outcome;
  const name = result.savedAs ?? result.stem + result.extension;
  const url = useDownloadUrl(isStored(result) ? result.file : undefined);
  const download = (): void => {
    Object.assign(document.createElement("a"), { href: url, download: name }).click();
    results.noteDownload(result);
  };
  const remove = ({ currentTarget }: { currentTarget: Element }): void => {
    // The list goes with its last entry.
    focusAround(results.list.length > 1 ? currentTarget : (currentTarget.closest("main") ?? currentTarget));
    results.remove(result);
  };
  return (
    <li>
      <div>
        <strong>{name}</strong> <small>{describe(recipe)}</small> <small>{statusOf(result)}</small>
      </div>
      <span>{bytes(outputBytes)}</span> <span>{error && decibels(error.snrDb)}</span>
      <div class="row">
        {url && (
          <button type="button" aria-label={`Download ${name}`} onClick={download}>
            Download
          </button>
        )}
        <button type="button" aria-label={`Remove ${name}`} onClick={remove}>
          Remove
        </button>
      </div>
    </li>
  );
}

function statusOf({ file, savedAs, isDownloaded }: Result): string {
  if (savedAs !== undefined) return "On your disk";
  if (!file) return "Downloaded, then deleted here to make room";
  return isDownloaded ? "Downloaded" : "Only in this page";
}
