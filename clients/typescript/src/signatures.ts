import { ed25519 } from "@noble/curves/ed25519.js";
import type { Reader } from "./bytes.js";
import { demand } from "./rules.js";

/** Whether `key` is the one encoding of a point that is not of small order (V2). */
export function isSoundKey(key: Uint8Array): boolean {
  try {
    return !ed25519.Point.fromBytes(key, false).isSmallOrder();
  } catch {
    return false;
  }
}

export function readKey(reader: Reader): Uint8Array {
  const key = reader.take(32);
  demand(isSoundKey(key), "V2", "a key is no point, has small order or has a second encoding");
  return key;
}

/** ZIP 215 alone would take any key, and the library's strict mode refuses some `R` that count. */
export function verifies(key: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  return isSoundKey(key) && ed25519.verify(signature, message, key, { zip215: true });
}
