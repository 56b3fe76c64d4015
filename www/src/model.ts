// The model that the user has chosen.

import type { Engine, ProgressOptions, Source, SourceOptions } from "fewbits";

export interface Chosen {
  /** For the heading and the download's name. */
  name: string;
  source: Source;
  /** For every call on it. */
  hub?: SourceOptions & ProgressOptions;
  /** For an adapter: the model that the user has given in place of the one that it names. */
  base?: Chosen;
  /** Whether to quantize it without being asked again. */
  startsAtOnce?: boolean;
}

export type Choose = (engine: Engine) => Promise<Chosen> | Chosen;

/** Far enough for a Hugging Face cache, whose weights are in snapshots/REVISION. */
const MAX_DEPTH = 3;

export const LINKS_ADVICE =
  "the browser skips links, and the files in Hugging Face’s cache are links; " +
  "type the model’s id, or choose a copy that `cp -rL` has made";

export async function builtInSample(): Promise<Chosen> {
  const response = await fetch("sample.safetensors");
  if (!response.ok) throw new Error(`the sample did not load (status ${response.status})`);
  return { ...fromFiles([new File([await response.blob()], "sample.safetensors")]), startsAtOnce: true };
}

/** An id, a link to a model or its file on the hub, or the address of a file elsewhere. */
export async function fromText(engine: Engine, text: string, hub: SourceOptions = {}): Promise<Chosen> {
  const link = await engine.parseLink(text, hub);
  if (!link && !/^https?:\/\/./i.test(text)) {
    throw new Error(
      `“${text}” is neither a model id, which looks like owner/name, nor the address of a file`,
    );
  }
  const path = link ? (link.path ?? link.id) : text.replace(/[?#].*/, "");
  return { name: withoutExtension(path.split("/").at(-1) ?? ""), source: text, hub };
}

export function fromFiles(files: File[]): Chosen {
  const paths = files.map((file) => file.webkitRelativePath || file.name);
  if (paths.length === 0) throw new Error(`no files arrived from this folder: ${LINKS_ADVICE}`);
  if (isCacheWithoutLinks(paths)) throw new Error(`only the cache’s nameless files arrived: ${LINKS_ADVICE}`);
  const [folder = "", ...inside] = paths[0]?.split("/") ?? [];
  if (inside.length > 0) return { name: folder, source: files };
  return { name: paths.length === 1 ? withoutExtension(folder) : "model", source: files };
}

export async function fromDrop(items: DataTransferItem[]): Promise<Chosen> {
  return fromFiles((await Promise.all(items.map(dropped))).flat());
}

/** The cache has the data in `blobs`, under its hash, and the names as links in `snapshots`. */
function isCacheWithoutLinks(paths: string[]): boolean {
  const hasBlobs = paths.some((path) => /(^|\/)blobs\/[\da-f]{40,}$/.test(path));
  return hasBlobs && !paths.some((path) => /\.(safetensors|gguf|onnx)$/i.test(path));
}

function withoutExtension(name: string): string {
  return name.replace(/\.(safetensors(\.index\.json)?|gguf|onnx|npy)$/i, "");
}

async function dropped(item: DataTransferItem): Promise<File[]> {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (entry?.isDirectory) return walk(entry as FileSystemDirectoryEntry, 1);
  return file ? [file] : [];
}

/** The files of a folder at `depth`, counted from 1, and of its subfolders. */
async function walk(folder: FileSystemDirectoryEntry, depth: number): Promise<File[]> {
  const entries = await entriesOf(folder);
  const hasWeights = entries.some(({ name }) => /\.safetensors$/i.test(name));
  const files: File[] = [];
  for (const entry of entries) {
    if (entry.isFile) {
      files.push(await fileOf(entry));
    } else if (depth < MAX_DEPTH) {
      files.push(...(await walk(entry as FileSystemDirectoryEntry, depth + 1)));
    } else {
      // Files this deep may belong to the model above them, but must not be taken for one.
      const inner = await entriesOf(entry as FileSystemDirectoryEntry);
      const wanted = inner.filter(({ isFile, name }) => isFile && (hasWeights || name === "config.json"));
      files.push(...(await Promise.all(wanted.map(fileOf))));
    }
  }
  return files;
}

/** Without the hidden ones. */
async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (;;) {
    // Entries come in batches, and an empty one is the end.
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => {
      reader.readEntries(resolve, reject);
    });
    if (batch.length === 0) return entries;
    entries.push(...batch.filter(({ name }) => !name.startsWith(".")));
  }
}

async function fileOf(entry: FileSystemEntry): Promise<File> {
  const file = await new Promise<File>((resolve, reject) => {
    (entry as FileSystemFileEntry).file(resolve, reject);
  });
  // This refers to the file, and reads none of it.
  return new File([file], entry.fullPath.slice(1));
}
