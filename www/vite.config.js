import { readFileSync, readdirSync } from "node:fs";

import { defineConfig, transformWithOxc } from "vite";

// Threads need a cross-origin isolated page, and these on every response.
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/** The service worker is a classic script at the site's root, and lists every other file. */
const serviceWorker = {
  name: "service-worker",
  enforce: "post",
  async generateBundle(_, bundle) {
    const path = "offline/service-worker.ts";
    const { code } = await transformWithOxc(readFileSync(path, "utf8"), path);
    const files = JSON.stringify([...Object.keys(bundle), ...readdirSync("public")].sort());
    const source = `const SITE_FILES = ${files};\n${code.replace("export {};", "")}`;
    this.emitFile({ type: "asset", fileName: "service-worker.js", source });
  },
};

/** The engine's modules all have one name, and the service worker must tell them from llama.cpp's. */
function assetFileNames({ originalFileNames: [path = ""] }) {
  return `assets/${/wasm\/((full-)?(single|threads))\//.exec(path)?.[1] ?? "[name]"}-[hash][extname]`;
}

export default defineConfig({
  base: "./",
  server: { headers },
  plugins: [serviceWorker],
  build: { outDir: "../dist/site", emptyOutDir: true, rolldownOptions: { output: { assetFileNames } } },
  worker: { rolldownOptions: { output: { assetFileNames } } },
});
