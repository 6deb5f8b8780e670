// The rules of "Names" in docs/api.md.

import { decodeAddress } from "./address.js";
import { InputError } from "./errors.js";

const MAX_NAME = 256;
/** A name up to this long cannot hold an address. */
const SHORT_NAME = 32;
/** The characters of an address after `sumac1`. */
const ADDRESS_TAIL = 38;

const FORBIDDEN = /[^ -_a-~\p{Alphabetic}\p{N}\p{M}¡¿·°®™№・、。「」،׳״־]/u;
const GOOD_START = /^(?:[@+$_("¡¿「]?[\p{Alphabetic}\p{N}]|#[0-9]|'[st][ -])/u;

function narrow(wide: string): string {
  const ascii = String.fromCharCode(wide.charCodeAt(0) - 0xfee0);
  return /[0-9A-Za-z]/.test(ascii) ? wide : ascii;
}

function respell(text: string): string {
  return text
    .replace(/[\u00ad\u061c\u200b-\u200f\u202a-\u202c\u2060\u2066-\u2069\ufeff]/g, "")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u00ab\u00bb\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\uff01-\uff5e]/g, narrow)
    .split(/(?!\p{Cc})\p{White_Space}/u)
    .filter((word) => word !== "")
    .join(" ")
    .normalize("NFC");
}

function hasStrayQuotes(name: string): boolean {
  const quotes = name.split('"').length - 1;
  return quotes === 1 || (quotes === 2 && name.startsWith('"') && name.endsWith('"'));
}

function holdsAddress(name: string): boolean {
  const lower = name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  if (lower.startsWith("sumac1")) return true;
  if ([...name].length <= SHORT_NAME) return false;
  const runs = lower.split(/[^0-9a-z]/).filter((run) => run.length > SHORT_NAME);
  const endsInAddress = (run: string): boolean =>
    typeof decodeAddress(`sumac1${run.slice(-ADDRESS_TAIL)}`) !== "string";
  return (
    lower.includes("sumac1") || runs.some((run) => run.includes("sumac") || endsInAddress(run))
  );
}

function flaw(name: string): string | undefined {
  if (name === "") return "is empty";
  if ([...name].length > MAX_NAME) return `has more than ${MAX_NAME} characters`;
  const forbidden = FORBIDDEN.exec(name)?.[0].codePointAt(0)?.toString(16).toUpperCase();
  if (forbidden) return `has the character U+${forbidden.padStart(4, "0")}, which no name may have`;
  if (!GOOD_START.test(name)) return "must start with a letter or a digit, or as @ann and #1042 do";
  if (hasStrayQuotes(name)) return "has stray quotes";
  if (holdsAddress(name)) return "looks like an address, or holds one";
  return undefined;
}

/** The name in the one spelling from which its key comes. */
export function parseName(text: string): string {
  if (typeof text !== "string") throw new InputError("a name must be a string");
  const name = respell(text);
  const found = flaw(name);
  if (found) throw new InputError(`the name ${found}`);
  return name;
}
