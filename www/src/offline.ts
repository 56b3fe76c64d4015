// The page's side of the service worker.

const RELOADED = "reloaded for isolation";
const PATIENCE_MS = 3000;

/** Where the host sends no isolation headers, the first visit loads again, through the service worker. */
export async function isolate(): Promise<void> {
  try {
    const registering = navigator.serviceWorker.register("service-worker.js");
    registering.catch(() => undefined);
    // Chromium can give a hard reload an old copy of `sessionStorage`, so the mark is in the history.
    const hasReloaded = history.state === RELOADED;
    if (hasReloaded) history.replaceState(null, "");
    if (crossOriginIsolated || hasReloaded) return;
    const waiting = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
    if (!(await Promise.race([registering.then(() => navigator.serviceWorker.ready), waiting]))) return;
    history.replaceState(RELOADED, "");
    location.reload();
    await new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  } catch {
    // Without a service worker the engine uses one thread, and says why.
  }
}

export function keepForOffline(): void {
  if (!("serviceWorker" in navigator)) return;
  const ask = (): void => {
    void navigator.serviceWorker.ready.then(({ active }) => active?.postMessage("keep"));
  };
  navigator.serviceWorker.addEventListener("controllerchange", ask);
  ask();
}
