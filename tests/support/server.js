// A static server on the loopback interface, with or without the isolation headers.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

const TYPES = {
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};
export const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/**
 * `mounts` maps URL prefixes to folders, the first match counting. `/blank` is an empty page. `edit` may
 * change a file's text on its way out, or return null to withhold it, which is how tests inject faults.
 */
export async function serve(mounts, { isolated = true, edit = {} } = {}) {
  const requests = [];
  const find = async (path) => {
    if (path === "/blank") return "<!doctype html><title>blank</title>";
    const [prefix, folder] = Object.entries(mounts).find(([prefix]) => path.startsWith(prefix));
    const body = await readFile(join(folder, path.slice(prefix.length) || "index.html"));
    return edit[path] ? edit[path](body.toString()) : body;
  };
  const server = await listen(async (request, response) => {
    const path = new URL(request.url, "http://localhost").pathname;
    requests.push(path);
    const body = await find(path).catch(() => null);
    const headers = {
      "Content-Type": TYPES[extname(path)] ?? "text/html",
      "Cache-Control": "no-store",
      ...(isolated && ISOLATION),
    };
    if (body === null) response.writeHead(404, headers).end();
    else response.end(answerRange(request, response, Buffer.from(body), headers));
  });
  return { ...server, requests };
}

export async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** An address on this machine where nothing listens. */
export async function closedAddress() {
  const server = await listen(() => undefined);
  server.close();
  return server.url;
}

/** Writes the head of the answer, and returns the part of `body` that belongs to it. */
export function answerRange(request, response, body, headers) {
  const [, first, last] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range) ?? [];
  const part = first ? body.subarray(Number(first), Number(last) + 1) : body;
  const range = first && { "Content-Range": `bytes ${first}-${last}/${body.length}` };
  response.writeHead(first ? 206 : 200, { ...headers, ...range, "Content-Length": part.length });
  return part;
}
