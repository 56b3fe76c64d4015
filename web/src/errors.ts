/** What went wrong. Codes are stable; messages are for people. */
export type ErrorCode =
  | "invalid-option"
  | "no-model"
  | "ambiguous-source"
  | "incomplete-model"
  | "foreign-file"
  | "truncated"
  | "trailing-bytes"
  | "invalid-header"
  | "invalid-config"
  | "unsupported-model"
  | "too-large"
  | "non-finite"
  | "overflow"
  | "already-quantized"
  | "not-quantized"
  | "unknown-version"
  | "unknown-scheme"
  | "corrupt"
  | "misuse"
  | "not-found"
  | "access-denied"
  | "unreachable"
  | "no-ranges"
  | "read-failed"
  | "write-failed"
  | "unsupported"
  | "crashed"
  | "closed";

/** An error as plain data, which can cross between threads. */
export interface Failure {
  code: ErrorCode;
  message: string;
  file?: string | null | undefined;
  tensor?: string | null | undefined;
}

/** Every rejection of the engine is one of these, except that a cancelled call gives its signal's reason. */
export class FewbitsError extends Error {
  override readonly name = "FewbitsError";
  readonly code: ErrorCode;
  /** The source file at fault, if one is. */
  readonly file: string | undefined;
  /** The tensor at fault, if one is. */
  readonly tensor: string | undefined;

  constructor({ code, message, file, tensor }: Failure) {
    super(message);
    this.code = code;
    this.file = file ?? undefined;
    this.tensor = tensor ?? undefined;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function invalid(message: string): FewbitsError {
  return new FewbitsError({ code: "invalid-option", message });
}

export function inFile(file: string, code: ErrorCode, cause: string): FewbitsError {
  return new FewbitsError({ code, message: `${file}: ${cause}`, file });
}

export function readFailed(file: string, cause: unknown): FewbitsError {
  return inFile(
    file,
    "read-failed",
    `cannot read the file (${messageOf(cause)}); if it has changed or moved, choose it again`,
  );
}

export function changed(file: string): FewbitsError {
  return inFile(file, "read-failed", "the file changed while it was read; try again once it is at rest");
}

/** An error of our own stays as it is. */
export function writeFailed(cause: unknown): FewbitsError {
  if (cause instanceof FewbitsError) return cause;
  const message = `cannot write the output (${messageOf(cause)}); check that data may be stored there, and that there is room`;
  return new FewbitsError({ code: "write-failed", message });
}
