// A stand-in for the hub on the loopback interface. Like the real one, it sends weights from another origin.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { answerRange, listen } from "./server.js";

const COMMIT = "0123456789abcdef0123456789abcdef01234567";

/**
 * Serves `folder` as the model `owner/tiny`, and at `hub.storage`. What is set in `hub.faults` goes wrong from then on:
 * `gate` is the token that files need, `busy` a number of requests to refuse, and `cut` the most bytes of an answer.
 */
export async function serveHub(test, folder) {
  const files = new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
  const [faults, requests] = [{}, []];

  const handle = (origin) => (request, response) => {
    const path = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    const { authorization, range } = request.headers;
    const exposed = faults.hidesHeaders ? "" : "Content-Range, ETag, Link, X-Error-Code";
    const cors = faults.noCors
      ? {}
      : { "Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": exposed };
    const send = (status, headers, json) =>
      response.writeHead(status, { ...cors, ...headers }).end(JSON.stringify(json));
    if (request.method === "OPTIONS")
      return send(204, { "Access-Control-Allow-Headers": "authorization, range" });
    requests.push({ origin, path, authorization, range, method: request.method });
    if (faults.busy-- > 0) return send(429);

    const listing = [...files].map(([path, { length }]) => ({ type: "file", path, size: length }));
    const [, revision] = /^\/api\/models\/owner\/tiny\/revision\/(.+)/.exec(path) ?? [];
    if (revision === "main" || revision === "refs/pr/1") return send(200, {}, { sha: COMMIT });
    if (revision) return send(404, { "X-Error-Code": "RevisionNotFound" });
    if (path.endsWith(`/tree/${COMMIT}`))
      return send(200, { Link: `<${hub.url}/more>; rel="next"` }, listing.slice(1));
    if (path === "/more") return send(200, {}, listing.slice(0, 1));
    if (path.startsWith("/api/")) return send(401, { "X-Error-Code": "RepoNotFound" });

    const name = path.replace(`/owner/tiny/resolve/${COMMIT}`, "").slice(1);
    if (!files.has(name)) return send(404);
    if (origin === "hub" && faults.gate && authorization !== `Bearer ${faults.gate}`)
      return send(403, { "X-Error-Code": "GatedRepo" });
    if (origin === "hub" && name.endsWith(".safetensors"))
      return send(302, { Location: `${storage.url}/${encodeURIComponent(name)}` });
    const ETag = `"${faults.changes ? requests.length : 0}"`;
    const part = answerRange(faults.ignoresRanges ? { headers: {} } : request, response, files.get(name), {
      ...cors,
      ETag,
    });
    if (part.length <= (faults.cut ?? Infinity)) return response.end(part);
    // Once what was sent has had time to arrive: a browser drops what it has not yet handed on.
    response.write(part.subarray(0, faults.cut), () => setTimeout(() => response.destroy(), 30));
  };
  const [hub, storage] = [await listen(handle("hub")), await listen(handle("storage"))];
  test.after(() => [hub, storage].forEach(({ close }) => close()));
  return { url: hub.url, storage: storage.url, faults, requests };
}
