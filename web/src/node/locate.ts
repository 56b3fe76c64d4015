import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** A path is made absolute at once, because the working directory may change before its call's turn. */
export function locate(place: string | URL): { url: string } | { path: string } | undefined {
  const text = String(place);
  if (/^https?:\/\//i.test(text)) return URL.canParse(text) ? { url: text } : undefined;
  if (text.startsWith("file://")) return pathOf(text);
  return place instanceof URL ? undefined : { path: resolve(text) };
}

function pathOf(url: string): { path: string } | undefined {
  try {
    return { path: fileURLToPath(url) };
  } catch {
    // It names another host, or is malformed.
    return undefined;
  }
}
