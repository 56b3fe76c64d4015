import type { Inspection } from "fewbits";
import type { VNode } from "preact";

import { bytes, compact, counted } from "../format.js";
import { Figures } from "./Notices.js";

const FILES_IN_SIGHT = 3;

export function ModelSummary({ name, inspection }: { name: string; inspection: Inspection }): VNode {
  const { architecture, format, files, weights, tensors } = inspection;
  const sizes = new Map<string, number>();
  for (const { scheme, dtype, bytes } of tensors)
    sizes.set(scheme ?? dtype, (sizes.get(scheme ?? dtype) ?? 0) + bytes);
  const [mainType] = [...sizes].sort((a, b) => b[1] - a[1])[0] ?? [];
  const figures = {
    Size: bytes(inspection.bytes),
    Weights: compact(weights),
    Architecture: architecture?.slice(0, 40),
    Tensors: tensors.length.toLocaleString("en"),
    "Main type": mainType?.slice(0, 40),
    Format:
      files.length > 1 && !inspection.adapter && format !== "onnx" ? counted(files.length, "shard") : format,
  };
  return (
    <section class="card" aria-labelledby="model-name">
      <h2 id="model-name">{name}</h2>
      <Figures figures={figures} />
      <UsedFiles names={files.map((file) => file.name)} />
    </section>
  );
}

/** A folder may hold several models, so the names come with their folders. */
function UsedFiles({ names }: { names: string[] }): VNode {
  const others = names.slice(FILES_IN_SIGHT);
  return (
    <div id="used-files">
      <p>Weights from {names.slice(0, FILES_IN_SIGHT).join(", ")}</p>
      {others.length > 0 && (
        <details>
          <summary>and {counted(others.length, "more file")}</summary>
          {others.join(", ")}
        </details>
      )}
    </div>
  );
}
