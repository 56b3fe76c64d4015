// The model that the user has chosen.

import type { Source, SourceOptions } from "fewbits";

export interface Chosen {
  /** For the heading and the download's name. */
  name: string;
  source: Source;
  hub?: SourceOptions;
  /** Whether to quantize it without being asked again. */
  startsAtOnce?: boolean;
}

/** Far enough for a Hugging Face cache, whose weights are in snapshots/REVISION. */
const MAX_DEPTH = 3;

export async function builtInSample(): Promise<Chosen> {
  const response = await fetch("sample.safetensors");
  if (!response.ok) throw new Error(`the sample did not load (status ${response.status})`);
  return { ...fromFiles([new File([await response.blob()], "sample.safetensors")]), startsAtOnce: true };
}

/** An id, the address of a model's page on the hub, or that of a file. */
export function fromText(text: string, hub: SourceOptions = {}): Chosen {
  const [, id, revision] =
    /^https:\/\/huggingface\.co\/([^/]+\/[^/?#]+)(?:\/tree\/([^/?#]+))?\/?(?:[?#].*)?$/.exec(text) ?? [];
  const source = id ?? text.replace(/^(https:\/\/huggingface\.co\/[^/]+\/[^/]+)\/blob\//, "$1/resolve/");
  if (!/^(https?:\/\/.+|[\w.-]+\/[\w.-]+)$/.test(source)) {
    throw new Error(
      `“${text}” is neither a model id, which looks like owner/name, nor the address of a file`,
    );
  }
  const name =
    source
      .replace(/[?#].*/, "")
      .split("/")
      .at(-1) ?? "";
  return { name: withoutExtension(name), source, hub: { ...hub, revision: hub.revision ?? revision } };
}

export function fromFiles(files: File[]): Chosen {
  const paths = files.map((file) => file.webkitRelativePath || file.name);
  const [folder = "", ...inside] = paths[0]?.split("/") ?? [];
  if (inside.length > 0) return { name: folder, source: files };
  return { name: paths.length === 1 ? withoutExtension(folder) : "model", source: files };
}

export async function fromDrop(items: DataTransferItem[]): Promise<Chosen> {
  return fromFiles((await Promise.all(items.map(dropped))).flat());
}

function withoutExtension(name: string): string {
  return name.replace(/\.(safetensors|gguf)$/i, "");
}

async function dropped(item: DataTransferItem): Promise<File[]> {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (entry?.isDirectory) return walk(entry, 0);
  return file ? [file] : [];
}

async function walk(entry: FileSystemEntry, depth: number): Promise<File[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => {
      (entry as FileSystemFileEntry).file(resolve, reject);
    });
    // This refers to the file, and reads none of it.
    return [new File([file], entry.fullPath.slice(1))];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: File[] = [];
  while (depth < MAX_DEPTH) {
    // Entries come in batches, and an empty one is the end.
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => {
      reader.readEntries(resolve, reject);
    });
    if (batch.length === 0) break;
    for (const child of batch.filter(({ name }) => !name.startsWith(".")))
      files.push(...(await walk(child, depth + 1)));
  }
  return files;
}
