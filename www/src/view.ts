// Shows plans, progress, results and errors.

import type { Engine, Progress, Report, TensorReport } from "fewbits";

import { byId, element, setText, setVisible } from "./dom.js";
import { bytes, counted, decibels, percent } from "./format.js";

/** Laying out more rows than this would stall the page. */
const MAX_ROWS = 1000;

export function showEngine({ backend, threads, fallback }: Engine): void {
  setText(
    "engine",
    `WebAssembly ${backend}, ${counted(threads, "thread")}${fallback ? `, because ${fallback}` : ""}.`,
  );
}

/** Or, without an argument, hides the last error. */
export function showError(error?: unknown): void {
  setVisible("error", error !== undefined);
  setText("error", error instanceof Error ? error.message : "Something went wrong.");
}

export function showPlan(plan: Report | undefined): void {
  setText("plan", plan ? describe(plan) : "");
  byId("start", HTMLButtonElement).disabled = !plan;
  const warnings = plan?.warnings.slice(0, 20) ?? [];
  byId("warnings", HTMLElement).replaceChildren(...warnings.map((warning) => element("li", {}, warning)));
  setVisible("warnings", warnings.length > 0);
}

function describe({ inputBytes, outputBytes, bitsPerWeight, tensors }: Report): string {
  const quantized = `${tensors.filter((tensor) => tensor.scheme).length} of ${counted(tensors.length, "tensor")}`;
  return `${bytes(inputBytes)} becomes ${bytes(outputBytes)}, ${bitsPerWeight.toFixed(2)} bits per weight, with ${quantized} quantized.`;
}

export function showRunning(running: boolean): void {
  byId("controls", HTMLFieldSetElement).disabled = running;
  setVisible("running", running);
  showProgress({ done: 0, total: 1, tensor: "" });
  if (running) byId("cancel", HTMLElement).focus();
}

export function showProgress({ done, total, tensor }: Progress): void {
  Object.assign(byId("progress", HTMLProgressElement), { max: Math.max(total, 1), value: done });
  setText("activity", `${percent(done, total)} ${tensor}`);
}

export function showResult(report: Report & { file: File }, name: string, seconds: number): void {
  const { inputBytes, outputBytes, bitsPerWeight, error, tensors, file } = report;
  setText("sizes", `${bytes(inputBytes)} → ${bytes(outputBytes)}`);
  setText("file-name", name);
  const figures = {
    "Of the original": percent(outputBytes, inputBytes),
    "Bits per weight": bitsPerWeight.toFixed(2),
    ...(error && {
      "Signal to noise": decibels(error.snrDb),
      RMSE: error.rmse.toPrecision(3),
      "Largest error": error.maxError.toPrecision(3),
    }),
    Time: `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`,
  };
  const figure = ([term, value]: [string, string]): Node =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value));
  byId("figures", HTMLElement).replaceChildren(...Object.entries(figures).map(figure));
  setText(
    "tensor-count",
    `${tensors.length > MAX_ROWS ? `The first ${MAX_ROWS} of ` : ""}${counted(tensors.length, "tensor")}`,
  );
  byId("tensors", HTMLElement).replaceChildren(...tensors.slice(0, MAX_ROWS).map(row));
  const link = Object.assign(byId("download", HTMLAnchorElement), {
    href: URL.createObjectURL(file),
    download: name,
  });
  setVisible("result", true);
  link.focus();
}

export function hideResult(): void {
  URL.revokeObjectURL(byId("download", HTMLAnchorElement).href);
  setVisible("result", false);
}

function row({ name, shape, scheme, kept, fallback, bitsPerWeight, error }: TensorReport): Node {
  const errors = error
    ? [error.rmse.toPrecision(3), decibels(error.snrDb), error.maxError.toPrecision(3)]
    : ["", "", ""];
  const cells = [
    name,
    shape.join(" × "),
    scheme ? scheme + (fallback ? ` (fallback: ${fallback})` : "") : `kept: ${kept ?? ""}`,
    bitsPerWeight.toFixed(2),
    ...errors,
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}
