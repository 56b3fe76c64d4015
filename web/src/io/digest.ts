// Holds a file of the hub against the digest in its listing.

import { inFile } from "../errors.js";
import { isWebPage, webPage } from "./http.js";

/** As the hub lists them. A mirror may leave them out, and a gated model has asterisks for one. */
export interface Digests {
  /** Git's SHA-1 of the blob. For a file in LFS, that is only the pointer. */
  oid?: unknown;
  /** Here `oid` is the SHA-256 of the file. */
  lfs?: { oid?: unknown } | null;
}

/** `bytes` are the whole file. */
export async function checkWhole(name: string, bytes: Uint8Array, digests: Digests): Promise<void> {
  const isListed = await matches(bytes, digests);
  if (isListed) return;
  // A model card may start like a page.
  if (isWebPage(bytes) && !name.endsWith(".md")) throw webPage(name);
  if (isListed === undefined) return;
  const cause = "the file arrived damaged, for its checksum is not the one that the hub lists";
  throw inFile(name, "read-failed", `${cause}; try again, and check any proxy or mirror in the way`);
}

/** Gives nothing where it cannot be told. */
async function matches(bytes: Uint8Array, { oid, lfs }: Digests): Promise<boolean | undefined> {
  const { algorithm, listed, form, prefix } = lfs
    ? { algorithm: "SHA-256", listed: lfs.oid, form: /^[\da-f]{64}$/, prefix: "" }
    : { algorithm: "SHA-1", listed: oid, form: /^[\da-f]{40}$/, prefix: `blob ${bytes.length}\0` };
  // A page that is not served over HTTPS has no `subtle`.
  const { subtle } = crypto as Partial<Crypto>;
  if (typeof listed !== "string" || !form.test(listed) || !subtle) return undefined;

  // A copy in any case, because `digest` refuses shared memory.
  const message = new Uint8Array(prefix.length + bytes.length);
  new TextEncoder().encodeInto(prefix, message);
  message.set(bytes, prefix.length);
  const digest = new Uint8Array(await subtle.digest(algorithm, message));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") === listed;
}
