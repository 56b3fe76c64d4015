// The variables that Hugging Face's own tools go by.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { env } from "node:process";

import type { Hub } from "../io/gateway.js";

export function hubOfEnvironment(): Partial<Hub> {
  const isOffline = isOn(variable("HF_HUB_OFFLINE") ?? variable("TRANSFORMERS_OFFLINE"));
  return {
    endpoint: variable("HF_ENDPOINT"),
    ...implicitToken(),
    offlineCache: isOffline ? cache() : undefined,
  };
}

function implicitToken(): Partial<Hub> {
  if (isOn(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) return {};
  const token = (variable("HF_TOKEN") ?? variable("HUGGING_FACE_HUB_TOKEN"))?.trim();
  return token ? { token } : { token: savedToken(), isTokenSaved: true };
}

/** What `hf auth login` wrote. A file that is of no use fails no call, since most need no token. */
function savedToken(): string | undefined {
  try {
    const text = readFileSync(pathIn("HF_TOKEN_PATH") ?? join(home(), "token"), "utf8");
    return /^[!-~]+$/.exec(text.trim())?.[0];
  } catch {
    return undefined;
  }
}

function cache(): string {
  return pathIn("HF_HUB_CACHE") ?? pathIn("HUGGINGFACE_HUB_CACHE") ?? join(home(), "hub");
}

/** Hugging Face's own folder. */
function home(): string {
  return pathIn("HF_HOME") ?? join(pathIn("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "huggingface");
}

/** Python expands `~` and variables, so people leave them in files that no shell reads. */
function pathIn(name: string): string | undefined {
  const path = variable(name)
    ?.replace(/^~(?=$|[/\\])/, homedir)
    .replace(/\$(\w+|\{\w+\})/g, (text) => env[text.replace(/[${}]/g, "")] ?? text);
  return path && resolve(path);
}

function variable(name: string): string | undefined {
  return env[name] === "" ? undefined : env[name];
}

function isOn(value = ""): boolean {
  return /^(1|on|yes|true)$/i.test(value);
}
