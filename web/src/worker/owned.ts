// Frees the objects that live in WebAssembly memory.

interface Owned {
  free(): void;
}

/** Frees an object when `use` has ended. */
export async function using<Held extends Owned, T>(
  object: Held,
  use: (object: Held) => Promise<T>,
): Promise<T> {
  const result = await use(object).catch((error: unknown) => freeAndThrow(object, error));
  object.free();
  return result;
}

/** After a trap the module must not be entered at all, so the object is then left as it is. */
export function freeAndThrow(object: Owned, error: unknown): never {
  if (!(error instanceof WebAssembly.RuntimeError)) object.free();
  throw error;
}
