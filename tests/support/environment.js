// Environment variables, for one test.

/** Sets them until the test ends. One that is `undefined` is removed. */
export function setVariables(test, variables) {
  const earlier = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]));
  test.after(() => assign(earlier));
  assign(variables);
}

function assign(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}

/** Keeps the developer's own login and settings of Hugging Face's tools out of this process. */
export function forgetHuggingFace(home) {
  const names = Object.keys(process.env).filter((name) => /^(HF_|HUGGING_?FACE_|TRANSFORMERS_)/.test(name));
  assign({ ...Object.fromEntries(names.map((name) => [name, undefined])), HF_HOME: home });
}
