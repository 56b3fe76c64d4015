// The ways to choose a model: dropping, the two dialogs, and the sample.

import { byId } from "./dom.js";

export interface Chosen {
  /** For the heading and the download's name. */
  name: string;
  files: File[];
}

/** Far enough for a Hugging Face cache, whose weights are in snapshots/REVISION. */
const MAX_DEPTH = 3;

export function watchPickers(onChoice: (choice: Promise<Chosen>) => void): void {
  for (const id of ["files", "folder"]) {
    const input = byId(id, HTMLInputElement);
    byId(`choose-${id}`, HTMLButtonElement).onclick = () => {
      input.click();
    };
    input.onchange = () => {
      const files = [...(input.files ?? [])];
      // So that choosing the same file again is a change.
      input.value = "";
      if (files.length > 0) onChoice(Promise.resolve(describe(files)));
    };
  }

  const zone = byId("drop", HTMLElement);
  document.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  document.ondragleave = () => {
    zone.classList.remove("over");
  };
  document.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
    if (items.length > 0) onChoice(Promise.all(items.map(dropped)).then((lists) => describe(lists.flat())));
  };
}

export async function sample(): Promise<Chosen> {
  const response = await fetch("sample.safetensors");
  if (!response.ok) throw new Error(`the sample did not load (status ${response.status})`);
  return describe([new File([await response.blob()], "sample.safetensors")]);
}

function describe(files: File[]): Chosen {
  const paths = files.map((file) => file.webkitRelativePath || file.name);
  const [folder = "", ...inside] = paths[0]?.split("/") ?? [];
  if (inside.length > 0) return { name: folder, files };
  return { name: paths.length === 1 ? folder.replace(/\.(safetensors|gguf)$/i, "") : "model", files };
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
