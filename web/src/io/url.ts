/** The whole URL of a place that may be relative to the page. */
export function toUrl(place: string | URL): string | undefined {
  const base = typeof document === "object" ? document.baseURI : location.href;
  return URL.canParse(place, base) ? new URL(place, base).href : undefined;
}
