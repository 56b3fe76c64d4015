// Browsers with a profile on disk: without one they keep the private file system in memory.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { chromium, firefox } from "playwright-core";

const LAUNCHERS = {
  Chromium: (profile) =>
    chromium.launchPersistentContext(profile, {
      executablePath: process.env.CHROMIUM,
      args: ["--disable-gpu", "--disable-quic"],
    }),
  // This channel drives an ordinary Firefox, over WebDriver BiDi. From 1.65, Playwright needs a newer one than the ESR.
  Firefox: (profile, downloadsPath, isPrivate) =>
    firefox.launchPersistentContext(profile, {
      channel: "moz-firefox",
      executablePath: process.env.FIREFOX,
      downloadsPath,
      // Firefox's own "Always use private browsing mode".
      firefoxUserPrefs: isPrivate ? { "browser.privatebrowsing.autostart": true } : {},
    }),
};

/** The options of a test that takes long. */
export const SLOW = { skip: !process.env.FEWBITS_FULL && "it runs under --full" };

/** Each name, with the options of its tests. */
export const BROWSERS = [
  ["Chromium", {}],
  ["Firefox", { skip: !process.env.FIREFOX && "Firefox is not installed" }],
];

/** `isPrivate` is for Firefox. */
export async function launch(name = "Chromium", { isPrivate = false } = {}) {
  const profile = mkdtempSync(join(tmpdir(), "fewbits-profile-"));
  // Playwright does not report the downloads of this Firefox, so they are looked for here.
  const downloads = name === "Firefox" ? mkdtempSync(join(profile, "downloads-")) : undefined;
  const context = await LAUNCHERS[name](profile, downloads, isPrivate);
  context.setDefaultTimeout(60_000);
  const close = async () => {
    await context.close();
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  };
  return { context, downloads, close };
}
