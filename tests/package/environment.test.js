// The variables and the saved login of Hugging Face's own tools, in Node.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { createEngine } from "fewbits";

import { setVariables } from "../support/environment.js";
import { COMMIT, serveHub } from "../support/hub.js";
import { place, save, saveLlama } from "../support/models.js";
import { listen } from "../support/server.js";

const engine = await createEngine({ threads: 1 });
after(() => engine.close());

const llama = saveLlama("llama");
const login = { HF_HOME: place("home") };
save("home/token", "saved\n");
save("caches/huggingface/token", "cached");

for (const [about, variables, options, expected] of [
  ["the saved token is sent", login, {}, "saved"],
  [
    "XDG_CACHE_HOME holds it by default",
    { HF_HOME: undefined, XDG_CACHE_HOME: place("caches") },
    {},
    "cached",
  ],
  ["HF_TOKEN_PATH names its file", { HOME: place(""), HF_TOKEN_PATH: "~/home/token" }, {}, "saved"],
  [
    "HUGGING_FACE_HUB_TOKEN goes before it",
    { ...login, HF_TOKEN: "", HUGGING_FACE_HUB_TOKEN: "old" },
    {},
    "old",
  ],
  ["HF_TOKEN goes before that", { HF_TOKEN: "new", HUGGING_FACE_HUB_TOKEN: "old" }, {}, "new"],
  [
    "HF_HUB_DISABLE_IMPLICIT_TOKEN holds all back",
    { ...login, HF_TOKEN: "new", HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" },
    {},
  ],
  ["but not one that is passed", { HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" }, { token: "own" }, "own"],
  ["a file that holds no token is ignored", { HF_TOKEN_PATH: save("junk", "two words") }, {}],
]) {
  test(about, async (t) => {
    const hub = await serveHub(t, llama);
    setVariables(t, { ...variables, HF_ENDPOINT: hub.url });
    await engine.inspect("owner/tiny", options);
    assert.equal(hub.requests[0].authorization, expected && `Bearer ${expected}`);
  });
}

test("a login that has expired does not lock out a public model", async (t) => {
  const hub = await serveHub(t, llama);
  let refusals = 0;
  const strict = await listen(({ headers, url }, response) => {
    if (headers.authorization) refusals += 1;
    response.writeHead(headers.authorization ? 401 : 307, { Location: hub.url + url }).end();
  });
  t.after(strict.close);
  setVariables(t, login);
  assert.equal((await engine.inspect("owner/tiny", { endpoint: strict.url })).architecture, "llama");
  assert.equal(refusals, 1);
});

for (const variable of ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]) {
  test(`with ${variable}, an id is read from the cache alone`, async (t) => {
    const hub = await serveHub(t, llama);
    setVariables(t, { ...login, HF_ENDPOINT: hub.url, [variable]: "True" });
    const snapshot = saveLlama(`home/hub/models--owner--cached/snapshots/${COMMIT}`);
    save("home/hub/models--owner--cached/refs/main", COMMIT);
    for (const revision of [undefined, COMMIT])
      assert.deepEqual(await engine.inspect("owner/cached", { revision }), await engine.inspect(snapshot));
    await assert.rejects(engine.inspect("owner/tiny"), {
      code: "unreachable",
      message: new RegExp(variable),
    });
    assert.deepEqual(hub.requests, []);
  });
}
