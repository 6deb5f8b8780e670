import { pow } from "@noble/curves/abstract/modular.js";
import { type WeierstrassPoint, weierstrass } from "@noble/curves/abstract/weierstrass.js";
import { bytesToNumberBE, numberToBytesLE } from "@noble/curves/utils.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { hash, u32 } from "../bytes.js";
import { P } from "../field.js";

const Q = 21888242871839275222246405745257275088696311157297823662689037894645226208583n;
const IS_IDENTITY = 1n << 254n;
const IS_LARGER_ROOT = 1n << 255n;

// The library's own BN254 would bring its pairing into every page.
const G1 = weierstrass({ p: Q, n: P, h: 1n, a: 0n, b: 3n, Gx: 1n, Gy: 2n });
type Point = WeierstrassPoint<bigint>;

const generators = new Map<string, Point>();

function findGenerator(name: string, index: number): Point {
  for (let counter = 0; ; counter++) {
    const digest = hash("spartan-generator", utf8ToBytes(name), u32(index), u32(counter));
    const x = bytesToNumberBE(digest) % Q;
    const square = (x ** 3n + 3n) % Q;
    const y = pow(square, (Q + 1n) / 4n, Q);
    if ((y * y) % Q === square) return G1.fromAffine({ x, y: y < Q - y ? y : Q - y });
  }
}

function times(scalar: bigint, name: "G" | "H", index: number): Point {
  if (scalar === 0n) return G1.ZERO;
  const generator = generators.get(name + index) ?? findGenerator(name, index).precompute(4);
  generators.set(name + index, generator);
  return generator.multiply(scalar);
}

function compress(point: Point): Uint8Array {
  if (point.is0()) return numberToBytesLE(IS_IDENTITY, 32);
  const { x, y } = point.toAffine();
  return numberToBytesLE(y > Q - y ? x | IS_LARGER_ROOT : x, 32);
}

/** The compressed point that commits to `blocks`. */
export function pedersen(blocks: readonly bigint[], blinding: bigint): Uint8Array {
  const terms = blocks.map((block, index) => times(block, "G", index));
  return compress(terms.reduce((sum, term) => sum.add(term), times(blinding, "H", 0)));
}
