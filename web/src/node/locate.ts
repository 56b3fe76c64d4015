import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** A path is made absolute at once, because the working directory may change before its call's turn. */
export function locate(place: string | URL, mayBeId = false): { url: string } | { path: string } | undefined {
  const text = String(place);
  if (/^https?:\/\//i.test(text)) return URL.canParse(text) ? { url: text } : undefined;
  if (text.startsWith("file://")) return { path: fileURLToPath(text) };
  return place instanceof URL || (mayBeId && !existsSync(text)) ? undefined : { path: resolve(text) };
}
