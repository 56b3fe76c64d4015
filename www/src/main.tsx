import { effect } from "@preact/signals";
import { createEngine } from "fewbits";
import { render } from "preact";

import { App } from "./components/App.js";
import { isolate, keepForOffline } from "./offline.js";
import { Store } from "./state/store.js";

const threads = new URLSearchParams(location.search).get("threads");
const starting = isolate().then(async () => {
  const engine = await createEngine({ threads: threads === null ? undefined : Number(threads) });
  keepForOffline();
  return engine;
});
const store = new Store(starting);

// Only while it is needed, because such a listener keeps some browsers from caching the page for Back.
effect(() => {
  const ask = (event: Event): void => {
    event.preventDefault();
  };
  if (store.hasUnsavedWork.value) addEventListener("beforeunload", ask);
  return () => {
    removeEventListener("beforeunload", ask);
  };
});

render(<App store={store} />, document.getElementById("app") ?? document.body);
