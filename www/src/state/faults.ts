// What kind of failure an error is.

import { type ErrorCode, FewbitsError } from "fewbits";

const OF_READING: ErrorCode[] = [
  "unreachable",
  "read-failed",
  "no-ranges",
  "not-found",
  "access-denied",
  "crashed",
];

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  if (error instanceof FewbitsError) return codes.includes(error.code);
  return error instanceof Error && hasCode(error.cause, ...codes);
}

/** Whether it says nothing about the model, so that another try may go better. */
export function mayPass(error: unknown): boolean {
  return hasCode(error, ...OF_READING);
}
