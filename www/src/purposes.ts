// What the page calls each format.

import type { FormatName } from "fewbits";

export const PURPOSES: Record<FormatName, { title: string; detail: string; noun: string }> = {
  gguf: {
    title: "Run it in llama.cpp",
    detail: "A GGUF file, also for programs built on it",
    noun: "a GGUF file",
  },
  transformers: {
    title: "Load it in transformers",
    detail: "A bitsandbytes checkpoint, as a zip",
    noun: "a checkpoint for transformers",
  },
  onnx: {
    title: "Run it in transformers.js",
    detail: "ONNX for a web app, also for ONNX Runtime",
    noun: "an ONNX model",
  },
  fewbits: {
    title: "Smaller weights for my own JavaScript",
    detail: "A file to decode, or vectors to search",
    noun: "a file for JavaScript",
  },
};
