// The public part of a request, and what opens its commitment.

import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { hash, labelled, Reader, u8, u64 } from "./bytes.js";
import { commitToRequest } from "./commitments/index.js";
import { elementBytes, readElement } from "./field.js";
import { findMethod, type Release } from "./release.js";
import { demand } from "./rules.js";
import type { Method } from "./schema.js";
import { readKey, verifies } from "./signatures.js";
import { decodeMembers, type Values } from "./values.js";
import type { Key } from "./wallet.js";

/** An expiry lies less than this past its request's `seq`. */
export const MAX_LIFETIME = 1n << 20n;

export interface Terms {
  readonly method: string;
  readonly commitment: bigint;
  readonly expiry: bigint;
  readonly window: { readonly earliest: bigint; readonly latest: bigint } | undefined;
}

export interface SignedRequest {
  readonly bytes: Uint8Array;
  readonly terms: Terms & { readonly bytes: Uint8Array };
  readonly caller: Uint8Array;
  readonly signature: Uint8Array;
}

/** All that `Submit` takes. */
export interface Submission {
  readonly signed: SignedRequest;
  readonly blinding: bigint;
  readonly leaves: readonly bigint[];
}

export function nameBytes(method: string): Uint8Array {
  const name = utf8ToBytes(method);
  return concatBytes(u8(name.length), name);
}

export function readSignedRequest(reader: Reader): SignedRequest {
  return reader.spanned(() => {
    const isTimed = reader.oneOf("version", [1, 2]) === 2;
    const terms = reader.spanned(() => ({
      method: String.fromCharCode(...reader.take(reader.u8())),
      commitment: readElement(reader),
      expiry: reader.u64(),
      window: isTimed ? { earliest: reader.u64(), latest: reader.u64() } : undefined,
    }));
    return { terms, caller: readKey(reader), signature: reader.take(64) };
  });
}

export function signRequest(service: Uint8Array, key: Key, terms: Terms): SignedRequest {
  const { method, commitment, expiry, window } = terms;
  const times = window ? [u64(window.earliest), u64(window.latest)] : [];
  const bytes = concatBytes(nameBytes(method), elementBytes(commitment), u64(expiry), ...times);
  const signature = key.sign(labelled("request", service, bytes));
  const whole = concatBytes(u8(window ? 2 : 1), bytes, key.publicKey, signature);
  return Reader.whole(whole, "the request", readSignedRequest);
}

export function requestId(service: Uint8Array, signed: SignedRequest): Uint8Array {
  return hash("request-id", service, signed.terms.bytes, signed.caller);
}

export function isSignedFor(service: Uint8Array, signed: SignedRequest): boolean {
  const message = labelled("request", service, signed.terms.bytes);
  return verifies(signed.caller, message, signed.signature);
}

export function checkSubmission(
  service: Uint8Array,
  release: Release,
  { signed, blinding, leaves }: Submission,
): { method: Method; args: Values } {
  demand(isSignedFor(service, signed), "V13", "the request is not signed for this service");
  const method = findMethod(release, signed.terms.method);
  demand(method !== undefined, "V11", "the request names no method of the program");
  const hasWindow = signed.terms.window !== undefined;
  demand(
    hasWindow === (method.timed ?? false),
    "V69",
    "only a timed method has a window, and must",
  );
  const args = decodeMembers(method.args, leaves, "V55");
  const opens = commitToRequest(release, method, blinding, leaves) === signed.terms.commitment;
  demand(opens, "V55", "the arguments are not those that the caller signed");
  return { method, args };
}
