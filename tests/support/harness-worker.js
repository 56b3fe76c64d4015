import { load } from "/package/worker/load.js";

async function run({ verb, only, threads, pool, names }) {
  const { wasm } = await load({ send: (message) => postMessage(message) }, { threads: pool, isFull: false });
  const harness = new wasm.Harness();
  for (const name of names) {
    const response = await fetch(`/files/${name}`);
    harness.add(name, new Uint8Array(await response.arrayBuffer()));
  }
  return harness[verb](threads, only);
}

onmessage = ({ data }) => run(data).then(postMessage, reportError);
