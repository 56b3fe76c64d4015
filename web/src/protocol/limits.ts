// The limit on arrays that are not streamed. Each side checks those whose size it is the first to know.

import { FewbitsError } from "../errors.js";

/** Such an array is held whole in WebAssembly's memory, which ends at 1 GiB. */
const MAX_HELD_VALUES = 2 ** 26;

export function checkHeld(count: number, what: string): void {
  if (count <= MAX_HELD_VALUES) return;
  throw new FewbitsError({
    code: "too-large",
    message: `${what} has ${count} values, and the limit is ${MAX_HELD_VALUES}`,
  });
}
