import { equalBytes } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import type { Attestation } from "./attestation.js";
import { hash, labelled, Reader, u8 } from "./bytes.js";
import { type Outcome, readOutcome } from "./receipt.js";
import { demand } from "./rules.js";
import { verifies } from "./signatures.js";

const MAX_STEPS = 64;

interface Step {
  readonly isLeft: boolean;
  readonly sibling: Uint8Array;
}

/** An outcome that is proven to be in the attested trace. */
export interface Inclusion {
  readonly outcome: Outcome;
  isClosedBy(operator: Uint8Array): boolean;
}

type Join = (left: Uint8Array, right: Uint8Array) => Uint8Array;

const joinRequests: Join = (left, right) => hash("node", left, right);
const joinCloses: Join = (left, right) => sha256(concatBytes(u8(1), left, right));

function readSteps(reader: Reader): Step[] {
  return reader.list(MAX_STEPS, () => ({ isLeft: reader.flag(), sibling: reader.take(32) }));
}

function climb(leaf: Uint8Array, steps: readonly Step[], join: Join): Uint8Array {
  const up = (node: Uint8Array, { isLeft, sibling }: Step): Uint8Array =>
    isLeft ? join(sibling, node) : join(node, sibling);
  return steps.reduce(up, leaf);
}

export function checkInclusion(bytes: Uint8Array, attestation: Attestation): Inclusion {
  const proof = Reader.whole(bytes, "the inclusion proof", (reader) => ({
    version: reader.oneOf("version", [1]),
    outcome: readOutcome(reader),
    toClose: readSteps(reader),
    end: reader.spanned(() => ({ place: reader.take(8 + 8 + 32), root: reader.take(32) })),
    signature: reader.take(64),
    toRoot: readSteps(reader),
  }));
  const close = labelled("close", attestation.service, proof.end.bytes);
  const top = climb(sha256(concatBytes(u8(0), close, proof.signature)), proof.toRoot, joinCloses);
  demand(equalBytes(top, attestation.root), "V60", "the server's proof has no attested close");
  const root = climb(hash("leaf", proof.outcome.bytes), proof.toClose, joinRequests);
  demand(equalBytes(root, proof.end.root), "V61", "the server's proof does not lead to its close");
  return { outcome: proof.outcome, isClosedBy: (key) => verifies(key, close, proof.signature) };
}
