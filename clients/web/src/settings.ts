// Which service the page talks to, and whom it trusts. None of it comes from the page's address:
// a link could then name a false service or auditor.

import { InputError } from "sumac-client";
import { readText } from "./files.js";
import type { Storage } from "./storage.js";

export interface Settings {
  readonly server: string;
  readonly service: string;
  /** The auditor's public key, and the address of its attestation. Both or neither. */
  readonly auditor?: string;
  readonly attestation?: string;
}

export interface Setup {
  readonly settings: Settings | undefined;
  /** Whether the page's host has fixed them. */
  readonly isFixed: boolean;
  readonly token: string | undefined;
}

const FILE = "settings.json";
const NAMES = ["server", "service", "auditor", "attestation"];

function hex32(text: string, what: string): string {
  if (!/^[0-9a-f]{64}$/i.test(text)) throw new InputError(`${what} must be 64 hexadecimal digits`);
  return text.toLowerCase();
}

function address(text: string, what: string, base?: string): string {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url?.protocol !== "https:" && url?.protocol !== "http:") {
    throw new InputError(`${what} must be an address that starts with https:// or http://`);
  }
  return url.href;
}

/** The attestation's address may be relative to `base`. */
export function parseSettings(members: unknown, base: string): Settings {
  const given = new Map<string, string>();
  for (const [name, value] of Object.entries(members ?? {})) {
    if (!NAMES.includes(name) || typeof value !== "string") {
      throw new InputError(`"${name}" is no setting, or no text. There are ${NAMES.join(", ")}`);
    }
    given.set(name, value.trim());
  }
  const server = address(given.get("server") ?? "", "the server");
  const service = hex32(given.get("service") ?? "", "the service id");
  const [auditor, attestation] = [given.get("auditor"), given.get("attestation")];
  if (!auditor && !attestation) return { server, service };
  if (!auditor || !attestation) {
    throw new InputError("give both the auditor's key and its attestation, or neither");
  }
  return {
    server,
    service,
    auditor: hex32(auditor, "the auditor's key"),
    attestation: address(attestation, "the attestation", base),
  };
}

/** The page comes with `{}` in the file. So a file that is missing is a fault, and fixes nothing. */
async function hostSettings(): Promise<Settings | undefined> {
  try {
    const response = await fetch(FILE, { cache: "no-cache" });
    if (!response.ok) throw new Error(`the host answers ${response.status}`);
    const members: unknown = JSON.parse(await readText(await response.blob()));
    return JSON.stringify(members) === "{}" ? undefined : parseSettings(members, document.baseURI);
  } catch (error) {
    throw new Error(`This page's ${FILE} cannot be used: ${(error as Error).message}`);
  }
}

export async function loadSettings(storage: Storage): Promise<Setup> {
  const [fixed, typed] = await Promise.all([hostSettings(), storage.get("settings", "typed")]);
  const settings = fixed ?? (typed ? parseSettings(typed, document.baseURI) : undefined);
  const token = settings && (await storage.get("tokens", settings.server));
  return { settings, isFixed: fixed !== undefined, token: token || undefined };
}

export async function saveSettings(
  storage: Storage,
  setup: Setup & { settings: Settings },
): Promise<void> {
  if (!setup.isFixed) await storage.put("settings", setup.settings, "typed");
  await storage.put("tokens", setup.token ?? "", setup.settings.server);
}
