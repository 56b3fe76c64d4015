// The engine's requests, which know of the hub: its token, its refusals, and the host that it keeps weights on.

import { type FewbitsError, inFile } from "../errors.js";
import type { Access, Send } from "./http.js";
import { Setback, type Waiter } from "./patience.js";

/** Among the origins that have answered, it stands for whichever host the hub redirects to. */
const STORAGE = "storage";

export interface Hub {
  /** Without a slash at its end. */
  endpoint: string;
  token: string | undefined;
  /** Whether the token was only found on the disk, where it may have been forgotten. */
  isTokenSaved?: boolean;
  /** Set if the hub must not be called: the folder of the cache that stands in for it. */
  offlineCache?: string | undefined;
}

export function accessTo(hub: Hub, waiter: Waiter): Access {
  const home = new URL(hub.endpoint).origin;
  const reached = new Set<string>();
  let { token } = hub;

  const sendHome: Send = async (url, init, name) => {
    // `fetch` drops it where a redirect leaves the origin.
    if (token) init.headers.set("Authorization", `Bearer ${token}`);
    else init.headers.delete("Authorization");
    const response = await fetch(url, init).catch(async (error: unknown) => {
      throw !reached.has(STORAGE) && reached.has(home) && (await redirects(url, init))
        ? noStorage(name)
        : error;
    });
    if (response.redirected && new URL(response.url).origin !== home) reached.add(STORAGE);
    if (response.status !== 401 || !token || !hub.isTokenSaved) return response;
    // A login that has expired must not lock out a public model.
    token = undefined;
    await response.body?.cancel();
    return sendHome(url, init, name);
  };

  const send: Send = async (url, init, name) => {
    const goesHome = new URL(url).origin === home;
    const response = await (goesHome ? sendHome(url, init, name) : fetch(url, init));
    const refusal = refusalIn(response, name, goesHome && Boolean(hub.token));
    if (refusal) throw refusal;
    return response;
  };

  return { signal: waiter.signal, onWait: waiter.onWait, reached, send, readsAhead: true };
}

/** `fetch` does not tell which host on the way has failed, so this asks the first alone. */
async function redirects(url: string, init: RequestInit): Promise<boolean> {
  const response = await fetch(url, { ...init, method: "HEAD", redirect: "manual" }).catch(() => undefined);
  return response?.type === "opaqueredirect" || Boolean(response?.headers.has("Location"));
}

function noStorage(name: string): Setback {
  const cause = "the hub answers, but the host that it keeps this file on does not";
  return new Setback(name, cause, "check that a firewall, a proxy or CORS does not block that host", true);
}

function refusalIn(
  { ok, status, headers }: Response,
  name: string,
  hadToken: boolean,
): FewbitsError | undefined {
  if (ok) return undefined;
  const signIn = hadToken ? "check that your token may read it" : "give a token that may read it";
  const code = headers.get("X-Error-Code");
  if (code === "GatedRepo") {
    return inFile(name, "access-denied", `the model is gated; accept its terms on its page, and ${signIn}`);
  }
  if (code === "RevisionNotFound") return inFile(name, "not-found", "the model has no such revision");
  if (status !== 401 && status !== 403) return undefined;
  const cause = `the server lacks it or does not show it (status ${status}); check the spelling, or ${signIn}`;
  return inFile(name, "access-denied", cause);
}
