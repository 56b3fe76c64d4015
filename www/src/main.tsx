import { createEngine } from "fewbits";
import { render } from "preact";

import { App } from "./components/App.js";
import { isolate, keepForOffline } from "./offline.js";

const threads = new URLSearchParams(location.search).get("threads");
const starting = isolate().then(async () => {
  const engine = await createEngine({ threads: threads === null ? undefined : Number(threads) });
  keepForOffline(engine.threads);
  return engine;
});

render(<App starting={starting} />, document.getElementById("app") ?? document.body);
