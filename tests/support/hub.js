// A stand-in for the hub on the loopback interface. Like the real one, it sends weights from another origin.
import { createHash } from "node:crypto";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { forgetHuggingFace } from "./environment.js";
import { place } from "./models.js";
import { answerRange, listen } from "./server.js";

forgetHuggingFace(place("huggingface"));

export const COMMIT = "0123456789abcdef0123456789abcdef01234567";
const SECOND_PAGE = "/more";
export const PORTAL = "<!DOCTYPE html><title>Sign in to the Wi-Fi</title>";

const digest = (algorithm, ...parts) => createHash(algorithm).update(Buffer.concat(parts)).digest("hex");
const gitDigest = (bytes) => digest("sha1", Buffer.from(`blob ${bytes.length}\0`), bytes);

/** Weights and tokenizers are in LFS, where `oid` is that of the pointer. */
function entryOf(path, bytes) {
  const entry = { type: "file", path, size: bytes.length };
  if (!/(\.safetensors|tokenizer\.json)$/.test(path)) return { ...entry, oid: gitDigest(bytes) };
  return { ...entry, oid: gitDigest(Buffer.from(path)), lfs: { oid: digest("sha256", bytes) } };
}

async function trickle(response, bytes, bytesPerSecond) {
  const start = performance.now();
  for (let sent = 0; sent < bytes.length && !response.destroyed;) {
    const piece = bytes.subarray(sent, (sent += 1 << 18));
    await sleep(start + (1000 * Math.min(sent, bytes.length)) / bytesPerSecond - performance.now());
    response.write(piece);
  }
  response.end();
}

/**
 * Serves `folder` as the models `owner/tiny` and `tiny`, and at `hub.storage`. What is set in `hub.faults` goes wrong from then on:
 * - `gate`: the token that files need;
 * - `busy`: a number of requests to refuse, with the headers in `demand`;
 * - `cut`: the most bytes of an answer;
 * - `outage`: once the storage has sent `after` bytes, every connection is cut for `seconds`, and then `next` is added to the
 *   faults. With `stalls`, that one answer falls silent instead;
 * - `bytesPerSecond`: the most that one connection gets;
 * - `changes`: each answer has another ETag;
 * - `commit`: the one that files claim to be of;
 * - `portal`: a pattern of the paths that get a web page;
 * - `storage`: the address that weights are redirected to;
 * - `noApi` and `noDigests`, as on a mirror;
 * - `ignoresRanges`, `noCors` and `hidesHeaders`, which keeps a page from reading them.
 *
 * A change to `hub.files` does not show in the listing. Each of `hub.requests` has its time, the bytes `sent` for it, and
 * how many others were `open` then.
 */
export async function serveHub(test, folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) =>
    statSync(join(folder, name)).isFile(),
  );
  const files = new Map(names.map((name) => [name, readFileSync(join(folder, name))]));
  const entries = [...files].map(([name, bytes]) => entryOf(name, bytes));
  const faults = {};
  const requests = [];
  let downUntil = 0;
  let open = 0;

  function corsHeaders() {
    if (faults.noCors) return {};
    const exposed = faults.hidesHeaders ? "" : "*";
    return { "Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": exposed };
  }

  function send(response, status, headers, json) {
    response.writeHead(status, { ...corsHeaders(), ...headers }).end(JSON.stringify(json));
  }

  function answerApi(path, response) {
    if (faults.noApi) return send(response, 404);
    const revision = /^\/api\/models\/(?:owner\/)?tiny\/revision\/(.+)/.exec(path)?.[1];
    if (revision === "main" || revision === "refs/pr/1") return send(response, 200, {}, { sha: COMMIT });
    if (revision) return send(response, 404, { "X-Error-Code": "RevisionNotFound" });

    // The listing has two pages.
    const listing = faults.noDigests
      ? entries.map(({ type, path, size }) => ({ type, path, size }))
      : entries;
    if (path.endsWith(`/tree/${COMMIT}`))
      return send(response, 200, { Link: `<${hub.url}${SECOND_PAGE}>; rel="next"` }, listing.slice(1));
    if (path === SECOND_PAGE) return send(response, 200, {}, listing.slice(0, 1));
    send(response, 401, { "X-Error-Code": "RepoNotFound" });
  }

  function answerFile(name, request, response, record) {
    const { origin } = record;
    if (!files.has(name)) return send(response, 404);
    if (origin === "hub" && faults.gate && request.headers.authorization !== `Bearer ${faults.gate}`)
      return send(response, 403, { "X-Error-Code": "GatedRepo" });
    if (origin === "hub" && name.endsWith(".safetensors"))
      return send(response, 302, {
        Location: `${faults.storage ?? storage.url}/${encodeURIComponent(name)}`,
      });

    const headers = {
      ...corsHeaders(),
      ETag: `"${faults.changes ? requests.length : 0}"`,
      "X-Repo-Commit": faults.commit ?? COMMIT,
    };
    const heeded = faults.ignoresRanges ? { headers: {} } : request;
    const part = answerRange(heeded, response, files.get(name), headers);
    if (request.method === "HEAD") return response.end();
    const { outage, cut = Infinity } = faults;
    const untilOutage = outage && origin === "storage" ? outage.after - sentByStorage() : Infinity;
    record.sent = Math.min(part.length, cut, untilOutage);
    if (faults.bytesPerSecond) return trickle(response, part, faults.bytesPerSecond);
    if (record.sent === part.length) return response.end(part);
    const breakOff = record.sent === untilOutage ? () => beginOutage(response) : () => response.destroy();
    // Once what was sent has had time to arrive: a browser drops what it has not yet handed on.
    response.write(part.subarray(0, record.sent), () => setTimeout(breakOff, outage ? 500 : 30));
  }

  function sentByStorage() {
    return requests.filter(({ origin }) => origin === "storage").reduce((sum, { sent }) => sum + sent, 0);
  }

  function beginOutage(response) {
    const { seconds = 0, stalls, next } = faults.outage ?? {};
    Object.assign(faults, { outage: undefined }, next);
    downUntil = Date.now() + 1000 * seconds;
    if (!stalls) response.destroy();
  }

  const handle = (origin) => (request, response) => {
    if (Date.now() < downUntil) return response.destroy();
    if (request.method === "OPTIONS")
      return send(response, 204, { "Access-Control-Allow-Headers": "authorization, range" });
    const path = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    const { authorization, range } = request.headers;
    const record = {
      origin,
      path,
      authorization,
      range,
      method: request.method,
      time: Date.now(),
      sent: 0,
      open,
    };
    open += 1;
    response.on("close", () => (open -= 1));
    requests.push(record);
    if (faults.portal?.test(path))
      return response.writeHead(200, { ...corsHeaders(), "Content-Type": "text/html" }).end(PORTAL);
    if (faults.busy > 0) {
      faults.busy -= 1;
      record.isRefused = true;
      return send(response, 429, faults.demand);
    }
    if (path.startsWith("/api/") || path === SECOND_PAGE) return answerApi(path, response);
    const name = path.replace(/^(\/owner)?\/tiny\/resolve\/\w+/, "").slice(1);
    answerFile(name, request, response, record);
  };

  const hub = await listen(handle("hub"));
  const storage = await listen(handle("storage"));
  test.after(() => {
    hub.close();
    storage.close();
  });
  return { url: hub.url, storage: storage.url, faults, files, requests, close: hub.close };
}
