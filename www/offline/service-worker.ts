// Gives the site the isolation headers on hosts that cannot send them, and keeps it for use offline.

declare const self: ServiceWorkerGlobalScope;
/** The site's files, which the build fills in. Those under `assets/` have their hash in their name. */
declare const SITE_FILES: string[];

/** How long the host has to send a file of which there is a copy. */
const PATIENCE_MS = 3000;
const TOO_MANY_REQUESTS = 429;
const FIRST_SERVER_ERROR = 500;

const { scope } = self.registration;
const urls = SITE_FILES.map((name) => new URL(name, scope).href);
/** Several copies of the site can share an origin. */
const opened = (): Promise<Cache> => caches.open(`fewbits ${scope}`);
const isAsset = (url: string): boolean => url.startsWith(`${scope}assets/`);

self.oninstall = () => self.skipWaiting();

self.onactivate = (event) => {
  event.waitUntil(self.clients.claim());
};

self.onfetch = (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const url = origin + pathname + (pathname.endsWith("/") ? "index.html" : "");
  // A page may be newer or older than this worker, so it can ask for assets that are not listed.
  if (event.request.method === "GET" && (isAsset(url) || urls.includes(url)))
    event.respondWith(answer(url).then(isolated));
};

/** The page asks once its engine runs. The full modules are large, and are kept once they have been used. */
self.onmessage = (event) => {
  const isWanted = (url: string): boolean => !url.endsWith(".wasm") || /\/(single|threads)-[^/]*$/.test(url);
  event.waitUntil(Promise.all(urls.filter(isWanted).map(answer)).then(forgetOthers));
};

async function answer(url: string): Promise<Response> {
  // Without storage the site still works, though not offline.
  const cache = await opened().catch(() => undefined);
  const kept = await cache?.match(url, { ignoreVary: true });
  if (kept && isAsset(url)) return kept;
  const keep = async (response: Response): Promise<Response> => {
    if (response.ok) await cache?.put(url, response.clone()).catch(() => undefined);
    return response;
  };
  if (!kept) return keep(await fetch(url, { cache: isAsset(url) ? "default" : "no-cache" }));
  const fresh = await fetchInTime(url);
  return fresh ? keep(fresh) : kept;
}

/** Gives nothing if the host is away, in trouble or too slow. */
async function fetchInTime(url: string): Promise<Response | undefined> {
  try {
    const response = await fetch(url, { cache: "no-cache", signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status >= FIRST_SERVER_ERROR || response.status === TOO_MANY_REQUESTS) return undefined;
    // A host can also hang after the headers.
    return new Response(await response.blob(), response);
  } catch {
    return undefined;
  }
}

function isolated(response: Response): Response {
  const headers = new Headers(response.headers);
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Embedder-Policy", "require-corp");
  return new Response(response.body, { status: response.status, headers });
}

async function forgetOthers(): Promise<void> {
  const cache = await opened();
  const stale = (await cache.keys()).filter(({ url }) => !urls.includes(url));
  await Promise.all(stale.map((request) => cache.delete(request)));
}
