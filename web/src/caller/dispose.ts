/** The key that `await using` looks for. Where the symbol is missing, as in Safari, bundlers look for this one. */
export const ASYNC_DISPOSE: typeof Symbol.asyncDispose =
  (Symbol as Partial<SymbolConstructor>).asyncDispose ??
  (Symbol.for("Symbol.asyncDispose") as typeof Symbol.asyncDispose);
