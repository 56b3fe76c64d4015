import { defineConfig } from "vite";

// Threads need a cross-origin isolated page, and these on every response.
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

export default defineConfig({ base: "./", server: { headers } });
