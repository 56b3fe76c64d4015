// WebKitGTK's MiniBrowser on a screen of its own, driven over WebDriver. Playwright only drives its own WebKit.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { closedAddress } from "./server.js";
import { takeFrom } from "./site.js";

export const needsWebKit = { skip: !process.env.WEBKIT_DRIVER && "WebKit is not installed" };

const PATIENCE_MS = 600_000;

/**
 * `features` are the MiniBrowser's, and `variables` go into its environment. Under WebDriver its window is always a
 * private one. It ends with the test.
 */
export async function launchWebKit(test, { features = [], variables = {} } = {}) {
  const home = mkdtempSync(join(tmpdir(), "fewbits-webkit-"));
  const downloads = join(home, "Downloads");
  mkdirSync(downloads);
  const children = [];
  const start = (program, args, options) => {
    children.push(spawn(program, args, options));
    return children.at(-1);
  };
  let session;
  test.after(async () => {
    if (session) await ask("DELETE", session).catch(() => undefined);
    for (const child of children.reverse()) child.kill();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });

  // It takes a free display, and prints its number.
  const screen = start("Xvfb", ["-displayfd", "1"], { stdio: ["ignore", "pipe", "ignore"] });
  const [display] = await once(screen.stdout, "data");
  // Downloads go to the home folder, so all else must go elsewhere.
  const folders = { HOME: downloads, XDG_CACHE_HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home };
  const env = { PATH: process.env.PATH, DISPLAY: `:${Number(display)}`, ...folders, ...variables };
  const driver = await closedAddress();
  start(process.env.WEBKIT_DRIVER, [`--port=${new URL(driver).port}`], { env, stdio: "ignore" });
  await until("the driver", () => ask("GET", `${driver}/status`).catch(() => undefined));

  const args = ["--automation", ...features.map((name) => `--features=${name}`)];
  const alwaysMatch = { "webkitgtk:browserOptions": { args } };
  const { sessionId, capabilities } = await ask("POST", `${driver}/session`, {
    capabilities: { alwaysMatch },
  });
  session = `${driver}/session/${sessionId}`;

  const evaluate = (script, ...args) =>
    ask("POST", `${session}/execute/sync`, { script: `return (${script})(...arguments)`, args });
  const element = async (path) => {
    const found = await ask("POST", `${session}/element`, { using: "xpath", value: path });
    return `${session}/element/${Object.values(found)[0]}`;
  };
  // Elements are named by XPath, which can go by their text.
  return {
    version: capabilities.browserVersion,
    evaluate,
    goto: (url) => ask("POST", `${session}/url`, { url }),
    click: async (path) => ask("POST", `${await element(path)}/click`, {}),
    setFiles: async (path, files) => ask("POST", `${await element(path)}/value`, { text: files.join("\n") }),
    textsAt: (path) => evaluate(textsAt, path),
    /** Waits for one. */
    textAt: (path) => until(path, async () => (await evaluate(textsAt, path))[0]),
    downloaded: (size) => takeFrom(downloads, size),
  };
}

/** Runs in the page. */
function textsAt(path) {
  const found = document.evaluate(path, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  return Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index).innerText);
}

async function ask(method, url, body) {
  const response = await fetch(url, { method, body: body && JSON.stringify(body) });
  const { value } = await response.json();
  if (!response.ok) throw new Error(`${method} ${url}: ${value.error}: ${value.message}`);
  return value;
}

async function until(what, look) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await setTimeout(200)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`waited in vain for ${what}`);
}
