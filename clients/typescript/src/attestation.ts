import { equalBytes } from "@noble/curves/utils.js";
import { Reader } from "./bytes.js";
import { type Charter, MAX_AMENDMENTS, releasesOf } from "./charter.js";
import { type Origin, type Release, readOrigin } from "./release.js";
import { demand } from "./rules.js";
import { readKey, verifies } from "./signatures.js";

interface Ground {
  readonly release: Uint8Array;
  readonly origin: Origin | undefined;
}

export interface Attestation {
  readonly service: Uint8Array;
  readonly auditor: Uint8Array;
  readonly time: bigint;
  readonly epochs: bigint;
  readonly lastSeq: bigint;
  readonly asOf: bigint;
  /** The root of the tree of closes. */
  readonly root: Uint8Array;
  readonly grounds: readonly Ground[];
  readonly amended: readonly { readonly lastSeq: bigint; readonly digest: Uint8Array }[];
}

function readStatement(reader: Reader): Attestation {
  reader.expect(reader.label("attestation"), "does not start with its label");
  return {
    service: reader.take(32),
    auditor: readKey(reader),
    time: reader.u64(),
    epochs: reader.u64(),
    lastSeq: reader.u64(),
    asOf: reader.u64(),
    root: reader.take(32),
    grounds: reader.list(MAX_AMENDMENTS + 1, () => ({
      release: reader.take(32),
      origin: reader.flag() ? readOrigin(reader) : undefined,
    })),
    amended: reader.list(MAX_AMENDMENTS, () => ({
      lastSeq: reader.u64(),
      digest: reader.take(32),
    })),
  };
}

export function parseAttestation(
  bytes: Uint8Array,
  auditor: Uint8Array,
  service: Uint8Array,
): Attestation {
  const { statement, signature } = Reader.whole(bytes, "the attestation", (reader) => ({
    statement: reader.spanned(readStatement),
    signature: reader.take(64),
  }));
  const isSigned =
    equalBytes(statement.auditor, auditor) && verifies(auditor, statement.bytes, signature);
  demand(isSigned, "V57", "the attestation is not signed by the auditor whom you trust");
  demand(equalBytes(statement.service, service), "V58", "the attestation is of another service");
  return statement;
}

function isGroundOf(release: Release, ground: Ground | undefined): boolean {
  const none = new Uint8Array();
  return (
    ground !== undefined &&
    equalBytes(ground.release, release.hash) &&
    equalBytes(ground.origin?.bytes ?? none, release.origin?.bytes ?? none)
  );
}

/** The charter as far as the auditor has seen it. */
export function attestedPart(charter: Charter, { amended, grounds }: Attestation): Charter {
  const part = { ...charter, amendments: charter.amendments.slice(0, amended.length) };
  const hasAmendments = amended.every(({ lastSeq, digest }, index) => {
    const amendment = part.amendments[index];
    return amendment?.lastSeq === lastSeq && equalBytes(amendment.digest, digest);
  });
  demand(hasAmendments, "V59", "the server's amendments are not those that the auditor saw");
  const releases = releasesOf(part);
  const hasReleases =
    releases.length === grounds.length &&
    releases.every((release, index) => isGroundOf(release, grounds[index]));
  demand(hasReleases, "V59", "the server's releases are not those that the auditor saw");
  return part;
}
