import { hexToBytes } from "@noble/hashes/utils.js";
import { InputError } from "./errors.js";

/** In characters. The largest disclosure takes about 70,000. */
const MAX_FILE = 1 << 20;

export type Members = { readonly [name: string]: unknown };

export function isRecord(value: unknown): value is Members {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function parseJson(text: string, what: string): unknown {
  if (typeof text !== "string") throw new InputError(`give the text of the ${what} as a string`);
  if (text.length > MAX_FILE) throw new InputError(`this is too large for a ${what}`);
  try {
    // Trimming takes a byte order mark too.
    return JSON.parse(text.trim());
  } catch {
    // The parser's message would quote the text, which may be secret.
    throw new InputError(`this is no ${what}: it is not JSON, or was not saved as UTF-8`);
  }
}

/** The members of a file whose format is `sumac-KIND`. */
export function parseFile(text: string, kind: string): Members {
  const file = parseJson(text, kind);
  const format = isRecord(file) ? file.format : undefined;
  if (!isRecord(file) || format !== `sumac-${kind}`) {
    const known = typeof format === "string" && /^sumac-[a-z-]{1,32}$/.test(format);
    throw new InputError(`this is no ${kind}${known ? `: its format is ${format}` : ""}`);
  }
  if (file.version !== 1) {
    throw new InputError(`the ${kind}'s version is not 1: this client may be too old for it`);
  }
  return file;
}

export function formatFile(kind: string, members: Members): string {
  return `${JSON.stringify({ format: `sumac-${kind}`, version: 1, ...members }, null, 2)}\n`;
}

export function hexMember(member: unknown): Uint8Array | undefined {
  const isHex = typeof member === "string" && member.length % 2 === 0 && !/[^0-9a-f]/i.test(member);
  return isHex ? hexToBytes(member) : undefined;
}
