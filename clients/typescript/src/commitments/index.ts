// "Commitments" in docs/api.md. Packing tells leaves apart only if they fit their types, so
// whoever checks an opening decodes its leaves first.

import { sha512 } from "@noble/hashes/sha2.js";
import { hash, labelled } from "../bytes.js";
import { elementBytes, reduce } from "../field.js";
import type { Response } from "../response.js";
import type { Method } from "../schema.js";
import { widths, zeros } from "../values.js";
import { mimc } from "./mimc.js";
import { pedersen } from "./pedersen.js";
import { poseidon } from "./poseidon.js";

export type Backend = "groth16" | "spartan";

/** What decides how a service's commitments are made. */
export interface Scheme {
  readonly backend: Backend;
  readonly suite: "mimc" | "poseidon";
}

const BLOCK_BITS = 253;
const DOMAIN = 2n;

function pack(leaves: readonly bigint[], bits: readonly number[]): bigint[] {
  const blocks: bigint[] = [];
  let [block, used] = [0n, 0];
  for (const [index, width] of bits.entries()) {
    if (used + width > BLOCK_BITS) {
      blocks.push(block);
      [block, used] = [0n, 0];
    }
    block |= (leaves[index] as bigint) << BigInt(used);
    used += width;
  }
  return [...blocks, block];
}

function commit({ backend, suite }: Scheme, blocks: bigint[], blinding: bigint): bigint {
  if (backend === "spartan") return reduce(hash("spartan-point", pedersen(blocks, blinding)));
  return (suite === "mimc" ? mimc : poseidon)(DOMAIN, [blinding, ...blocks]);
}

export function commitToRequest(
  scheme: Scheme,
  method: Method,
  blinding: bigint,
  leaves: readonly bigint[],
): bigint {
  return commit(scheme, pack([0n, ...leaves], [1, ...widths({ struct: method.args })]), blinding);
}

export function commitToResponse(
  scheme: Scheme,
  method: Method,
  request: { readonly id: Uint8Array; readonly blinding: bigint },
  { status, result }: Response,
): bigint {
  const leaves = [1n, BigInt(status), ...(status === 0 ? result : zeros(method.result))];
  const blocks = pack(leaves, [1, 8, ...widths(method.result)]);
  if (scheme.backend === "groth16") return commit(scheme, blocks, request.blinding);
  const parts = [elementBytes(request.blinding), request.id, ...blocks.map(elementBytes)];
  return commit(scheme, blocks, reduce(sha512(labelled("spartan-response", ...parts))));
}
