// The floors of `src`, from the ground up, and the ESLint rules that keep them.
//
// A file may import the files on lower floors, and those before it in its own folder. Two folders on one floor do not
// import each other. That leaves no way to make a circle, so nothing needs to search for one.
import { posix } from "node:path";

/** Each floor maps its folders to their files. */
const FLOORS = [
  // Generated from `crate`, `decoders` and `vectors`.
  {
    wasm: [
      "single/fewbits",
      "threads/fewbits",
      "full-single/fewbits",
      "full-threads/fewbits",
      "decoders/fewbits",
      "vectors/fewbits",
    ],
  },
  // What the package declares.
  { types: ["progress", "options", "results", "engine"] },
  { ".": ["errors", "public"] },
  // Reading and writing bytes, on any platform.
  {
    io: [
      "readable",
      "listing",
      "output",
      "url",
      "signals",
      "patience",
      "http",
      "remote",
      "ahead",
      "address",
      "gateway",
      "digest",
      "hub",
    ],
  },
  // `fewbits/decode`, and what the engine's two sides say to each other.
  {
    decode: ["types", "header", "parts", "schemes", "source", "weights", "index"],
    protocol: ["limits", "messages"],
  },
  // The engine's two sides, and `fewbits/vectors`.
  {
    vectors: ["types", "packed", "load", "index"],
    caller: [
      "platform",
      "progress",
      "bridge",
      "start",
      "queue",
      "arguments",
      "arrays",
      "dispose",
      "options",
      "sources",
      "outputs",
      "stateful",
      "engine",
    ],
    worker: [
      "load",
      "pool",
      "host",
      "context",
      "owned",
      "memory",
      "source",
      "input",
      "drive",
      "stateful",
      "base",
      "recipe",
      "running",
      "calls",
      "serve",
    ],
  },
  // What each platform gives them.
  {
    browser: ["pieces", "blob", "held", "output", "worker", "pool", "handles", "scratch", "platform"],
    node: [
      "locate",
      "files",
      "folders",
      "cache",
      "lending",
      "output",
      "worker",
      "pool",
      "environment",
      "temporary",
      "target",
      "store",
      "platform",
      "index",
      "command",
      "surroundings",
      "decode",
      "vectors",
    ],
  },
  { ".": ["index"] },
];

/** The configs for ESLint. */
export function floorConfigs() {
  const configs = [restrict("**/*", [], "This file is on no floor: add it to web/floors.js.")];
  const below = [];
  for (const floor of FLOORS) {
    const folders = Object.entries(floor).map(([folder, names]) =>
      names.map((name) => posix.join(folder, name)),
    );
    for (const files of folders) {
      for (const [index, file] of files.entries()) {
        const allowed = [...below, ...files.slice(0, index)].map((other) => specifier(file, other));
        configs.push(restrict(file, allowed, "Imports point down the floors of web/floors.js."));
      }
    }
    below.push(...folders.flat());
  }
  return configs;
}

/** What `file` writes to import `other`. */
function specifier(file, other) {
  const path = posix.relative(posix.dirname(file), `${other}.js`);
  return path.startsWith("../") ? path : `./${path}`;
}

/** A config that lets `files` import Node's modules, the `allowed` specifiers, and nothing else. */
function restrict(files, allowed, message) {
  // A slash would end the regular expression in a selector, so it is written as \x2f.
  const literals = allowed.map((path) => path.replaceAll(".", "\\.").replaceAll("/", "\\x2f"));
  const forbidden = `^(?!(${["node:.*", ...literals].join("|")})$)`;
  // The first rule sees `import` and `export ... from`, of types too, but not `import()`.
  const selector = `:matches(ImportExpression, TSImportType) > Literal[value=/${forbidden}/]`;
  return {
    files: [`web/src/${files}.ts`],
    rules: {
      "no-restricted-imports": ["error", { patterns: [{ regex: forbidden, message }] }],
      "no-restricted-syntax": ["error", { selector, message }],
    },
  };
}
