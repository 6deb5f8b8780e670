// The steps under "Disclosure" in docs/api.md.

import { equalBytes } from "@noble/curves/utils.js";
import { type Attestation, attestedPart } from "./attestation.js";
import type { Charter } from "./charter.js";
import { type Disclosure, invalidity } from "./disclosure.js";
import { InvalidDisclosure } from "./errors.js";
import { checkInclusion, type Inclusion } from "./inclusion.js";
import { Reply } from "./reply.js";
import { blaming, demand, Violation } from "./rules.js";

/** What an auditor says of a service. Times are in seconds since 1970. */
export interface Audit {
  /** When the auditor signed, by its own clock. */
  readonly time: bigint;
  /** The last `seq` that is audited. */
  readonly through: bigint;
  /** The latest time of an audited request, if any has one. */
  readonly asOf: bigint | undefined;
  /** Whether one party made the Groth16 keys of some release. It could forge any proof. */
  readonly onePartyKeys: boolean;
}

interface Opened {
  readonly reply: Reply;
  readonly audit: Audit;
}

interface Broken {
  /** The rule of docs/trace.md, such as `V55`. */
  readonly rule: string;
  readonly reason: string;
}

/** How a disclosure stands. Only `audited` says that its request took effect. */
export type Standing =
  /** It was accepted, and ran as shown. */
  | (Opened & { readonly status: "audited" })
  /** The operator says that it was accepted, and the attestation does not reach it. */
  | (Opened & { readonly status: "pending" })
  /** It changed nothing. Until `audited`, that is the operator's word: do not pay again on it. */
  | (Opened & { readonly status: "rejected"; readonly audited: boolean })
  /** The operator signed for it, and the audited trace has something else. */
  | (Opened & { readonly status: "contradicted" })
  /** It is altered, or else its caller signed it for the service `otherService`. */
  | (Broken & { readonly status: "invalid"; readonly otherService: string | undefined })
  /** The attestation or the server is at fault, so nothing is known of the disclosure. */
  | (Broken & { readonly status: "unknown" });

function auditOf({ time, lastSeq, asOf, grounds }: Attestation): Audit {
  const onePartyKeys = grounds.some(({ origin }) => origin?.oneParty);
  return { time, through: lastSeq, asOf: asOf === 0n ? undefined : asOf, onePartyKeys };
}

/** Throws an `InvalidDisclosure` unless it holds under `charter`. */
export function openDisclosure(charter: Charter, shown: Disclosure | Reply): Reply {
  const isReply = shown instanceof Reply;
  return blaming(
    (violation) => invalidity(charter.service, isReply ? shown.disclosure : shown, violation),
    () => (isReply ? shown.under(charter) : new Reply(charter, shown)),
  );
}

/** An amendment that the auditor has not seen cannot speak for a `seq` that it has. */
export function openAttested(
  charter: Charter,
  attestation: Attestation,
  shown: Disclosure | Reply,
): Reply {
  const part = attestedPart(charter, attestation);
  const { seq } = shown instanceof Reply ? shown : shown.receipt.outcome;
  return openDisclosure(seq <= attestation.lastSeq ? part : charter, shown);
}

/** False if the outcome is the receipt's. An outcome that says nothing of it breaks V62. */
function contradicts({ outcome, isClosedBy }: Inclusion, reply: Reply): boolean {
  const promised = reply.disclosure.receipt.outcome;
  if (equalBytes(outcome.bytes, promised.bytes)) return false;
  const isRelated = outcome.seq === promised.seq || equalBytes(outcome.request, promised.request);
  demand(isRelated, "V62", "the server's proof is of another request");
  demand(isClosedBy(reply.operator), "V62", "the server's proof is from another operator's key");
  return true;
}

/** `prove` asks the server for an inclusion proof, which it may deny that it has. */
export async function standingOf(
  reply: Reply,
  attestation: Attestation,
  prove: () => Promise<Uint8Array | undefined>,
): Promise<Standing> {
  const opened = { reply, audit: auditOf(attestation) };
  const audited = reply.seq <= attestation.lastSeq;
  if (audited) {
    const proof = await prove();
    demand(proof !== undefined, "V61", "the server denies a request that the auditor has seen");
    if (contradicts(checkInclusion(proof, attestation), reply)) {
      return { status: "contradicted", ...opened };
    }
  }
  if (reply.rejected !== undefined) return { status: "rejected", audited, ...opened };
  return { status: audited ? "audited" : "pending", ...opened };
}

/** The standing that a failed check leaves. Any other error is thrown on. */
export function brokenStanding(error: unknown): Standing {
  if (error instanceof InvalidDisclosure) {
    const { rule, message, otherService } = error;
    return { status: "invalid", rule, reason: message, otherService };
  }
  if (!(error instanceof Violation)) throw error;
  return { status: "unknown", rule: error.rule, reason: error.message };
}
