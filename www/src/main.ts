import { createEngine } from "fewbits";

import { App } from "./app.js";
import { setText } from "./dom.js";
import { showError } from "./view.js";

const threads = new URLSearchParams(location.search).get("threads");

try {
  new App(await createEngine({ threads: threads === null ? undefined : Number(threads) }));
} catch (error) {
  setText("engine", "");
  showError(error);
}
