import { readFile } from "node:fs/promises";

import type { Surroundings } from "../decode/source.js";
import { DiskFile } from "./files.js";
import { locate } from "./locate.js";

/** For one of the small modules, which run on the caller's thread. */
export function surroundingsOf(module: URL): Surroundings {
  return {
    readModule: () => readFile(module),
    locate(place) {
      const entry = locate(place);
      if (!entry) return undefined;
      return "url" in entry ? entry.url : DiskFile.at(entry.path);
    },
  };
}
