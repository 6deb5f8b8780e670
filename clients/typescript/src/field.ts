import { bytesToNumberBE, numberToBytesBE } from "@noble/curves/utils.js";
import { concatBytes, randomBytes } from "@noble/hashes/utils.js";
import { Reader, u32 } from "./bytes.js";

/** The order of BN254's scalar field. */
export const P = 21888242871839275222246405745257275088548364400416034343698204186575808495617n;
/** The most leaves in a method's arguments, and in its result. */
export const MAX_LEAVES = 512;

export const elementBytes = (element: bigint): Uint8Array => numberToBytesBE(element, 32);
export const reduce = (bytes: Uint8Array): bigint => bytesToNumberBE(bytes) % P;

/** A uniformly random element, for an argument of the type `blinding`. */
export function randomBlinding(): bigint {
  return reduce(randomBytes(64));
}

export function readElement(reader: Reader): bigint {
  const element = bytesToNumberBE(reader.take(32));
  reader.expect(element < P, "has a number outside the field");
  return element;
}

export function parseElement(bytes: Uint8Array): bigint {
  return Reader.whole(bytes, "a leaf", readElement);
}

export function readLeaves(reader: Reader): bigint[] {
  return reader.list(MAX_LEAVES, readElement);
}

export function leavesBytes(leaves: readonly bigint[]): Uint8Array {
  return concatBytes(u32(leaves.length), ...leaves.map(elementBytes));
}
