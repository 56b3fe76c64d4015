import { test } from "node:test";

import { sample } from "../support/models.js";
import { checkWithPython, needsPython } from "../support/python.js";

for (const scheme of ["nf4", "blockwise8"]) {
  test(`Python's safetensors opens the sample as ${scheme}, and restored`, needsPython, () =>
    checkWithPython(sample, scheme),
  );
}
