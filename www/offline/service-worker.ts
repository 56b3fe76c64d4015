// Gives the site the isolation headers on hosts that cannot send them, and keeps it for use offline.

declare const self: ServiceWorkerGlobalScope;
/** The site's files, which the build fills in. Those under `assets/` have their hash in their name. */
declare const SITE_FILES: string[];

const { scope } = self.registration;
const urls = SITE_FILES.map((name) => new URL(name, scope).href);
/** Several copies of the site can share an origin. */
const opened = (): Promise<Cache> => caches.open(`fewbits ${scope}`);

self.oninstall = () => self.skipWaiting();

self.onactivate = (event) => {
  event.waitUntil(self.clients.claim());
};

self.onfetch = (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const url = origin + pathname + (pathname.endsWith("/") ? "index.html" : "");
  // A page may be newer or older than this worker, so it can ask for assets that are not listed.
  const isAsset = url.startsWith(`${scope}assets/`);
  if (event.request.method === "GET" && (isAsset || urls.includes(url)))
    event.respondWith(answer(url, isAsset).then(isolated));
};

/** The page says which of the engine's two modules it uses. llama.cpp's is large, and is kept once it has been used. */
self.onmessage = (event) => {
  const isWanted = (url: string): boolean =>
    !url.endsWith(".wasm") || url.includes(`/assets/${String(event.data)}-`);
  event.waitUntil(
    Promise.all(urls.filter(isWanted).map((url) => answer(url, url.startsWith(`${scope}assets/`)))).then(
      forgetOthers,
    ),
  );
};

async function answer(url: string, neverChanges: boolean): Promise<Response> {
  // Without storage the site still works, though not offline.
  const cache = await opened().catch(() => undefined);
  const kept = await cache?.match(url, { ignoreVary: true });
  if (kept && neverChanges) return kept;
  try {
    const response = await fetch(url, { cache: neverChanges ? "default" : "no-cache" });
    if (response.ok) await cache?.put(url, response.clone()).catch(() => undefined);
    return response;
  } catch (error) {
    if (kept) return kept;
    throw error;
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
