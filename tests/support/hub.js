// A stand-in for the hub on the loopback interface. Like the real one, it sends weights from another origin.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { answerRange, listen } from "./server.js";

const COMMIT = "0123456789abcdef0123456789abcdef01234567";
const SECOND_PAGE = "/more";

/**
 * Serves `folder` as the model `owner/tiny`, and at `hub.storage`. What is set in `hub.faults` goes wrong from then on:
 * - `gate`: the token that files need;
 * - `busy`: a number of requests to refuse;
 * - `cut`: the most bytes of an answer;
 * - `changes`: each answer has another ETag;
 * - `ignoresRanges`, `noCors` and `hidesHeaders`, which keeps a page from reading them.
 */
export async function serveHub(test, folder) {
  const files = new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
  const faults = {};
  const requests = [];

  function corsHeaders() {
    if (faults.noCors) return {};
    const exposed = faults.hidesHeaders ? "" : "Content-Range, ETag, Link, X-Error-Code";
    return { "Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": exposed };
  }

  function send(response, status, headers, json) {
    response.writeHead(status, { ...corsHeaders(), ...headers }).end(JSON.stringify(json));
  }

  function answerApi(path, response) {
    const revision = /^\/api\/models\/owner\/tiny\/revision\/(.+)/.exec(path)?.[1];
    if (revision === "main" || revision === "refs/pr/1") return send(response, 200, {}, { sha: COMMIT });
    if (revision) return send(response, 404, { "X-Error-Code": "RevisionNotFound" });

    // The listing has two pages.
    const listing = [...files].map(([name, bytes]) => ({ type: "file", path: name, size: bytes.length }));
    if (path.endsWith(`/tree/${COMMIT}`))
      return send(response, 200, { Link: `<${hub.url}${SECOND_PAGE}>; rel="next"` }, listing.slice(1));
    if (path === SECOND_PAGE) return send(response, 200, {}, listing.slice(0, 1));
    send(response, 401, { "X-Error-Code": "RepoNotFound" });
  }

  function answerFile(origin, name, request, response) {
    if (!files.has(name)) return send(response, 404);
    if (origin === "hub" && faults.gate && request.headers.authorization !== `Bearer ${faults.gate}`)
      return send(response, 403, { "X-Error-Code": "GatedRepo" });
    if (origin === "hub" && name.endsWith(".safetensors"))
      return send(response, 302, { Location: `${storage.url}/${encodeURIComponent(name)}` });

    const headers = { ...corsHeaders(), ETag: `"${faults.changes ? requests.length : 0}"` };
    const heeded = faults.ignoresRanges ? { headers: {} } : request;
    const part = answerRange(heeded, response, files.get(name), headers);
    if (part.length <= (faults.cut ?? Infinity)) return response.end(part);
    // Once what was sent has had time to arrive: a browser drops what it has not yet handed on.
    response.write(part.subarray(0, faults.cut), () => setTimeout(() => response.destroy(), 30));
  }

  const handle = (origin) => (request, response) => {
    if (request.method === "OPTIONS")
      return send(response, 204, { "Access-Control-Allow-Headers": "authorization, range" });
    const path = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    const { authorization, range } = request.headers;
    requests.push({ origin, path, authorization, range, method: request.method });
    if (faults.busy > 0) {
      faults.busy -= 1;
      return send(response, 429);
    }
    if (path.startsWith("/api/") || path === SECOND_PAGE) return answerApi(path, response);
    const name = path.replace(`/owner/tiny/resolve/${COMMIT}`, "").slice(1);
    answerFile(origin, name, request, response);
  };

  const hub = await listen(handle("hub"));
  const storage = await listen(handle("storage"));
  test.after(() => {
    hub.close();
    storage.close();
  });
  return { url: hub.url, storage: storage.url, faults, requests };
}
