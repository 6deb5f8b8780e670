import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { bech32m } from "@scure/base";
import { InputError } from "./errors.js";

const ADDRESS_BYTES = 20;
const ADDRESS_CHARACTERS = 44;

export function formatAddress(bytes: Uint8Array): string {
  return bech32m.encode("sumac", bech32m.toWords(bytes));
}

export function addressOf(key: Uint8Array): string {
  const digest = sha256(concatBytes(utf8ToBytes("sumac/v1/address"), key));
  return formatAddress(digest.subarray(0, ADDRESS_BYTES));
}

/** The bytes of an address, or else what is wrong with it. */
export function decodeAddress(text: string): Uint8Array | string {
  if (!/^sumac1/i.test(text)) return "an address starts with sumac1";
  if (text.length !== ADDRESS_CHARACTERS) {
    return `an address has ${ADDRESS_CHARACTERS} characters, and this has ${text.length}`;
  }
  if (/[^!-~]/.test(text)) return "an address has only ASCII letters and digits";
  if (/[a-z]/.test(text) && /[A-Z]/.test(text)) return "an address does not mix letter cases";
  const decoded = bech32m.decodeUnsafe(text);
  if (decoded?.prefix !== "sumac") return "the address has a slip in it: its checksum is wrong";
  return bech32m.fromWords(decoded.words);
}

/** The address in its one spelling. Throws an `InputError` that says why `text` is none. */
export function parseAddress(text: string): string {
  const decoded = decodeAddress(text.trim());
  if (typeof decoded === "string") throw new InputError(decoded);
  return formatAddress(decoded);
}
