import { equalBytes } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { hash, labelled, Reader, u8 } from "./bytes.js";
import { readLeaves } from "./field.js";
import { parseRelease, type Release } from "./release.js";
import { demand } from "./rules.js";
import { readKey, verifies } from "./signatures.js";
import { decodeMembers } from "./values.js";

export const MAX_AMENDMENTS = 16_384;

/** The operator's key and the release that are in force together. */
export interface Regime {
  readonly operator: Uint8Array;
  readonly release: Release;
}

interface Amendment {
  readonly bytes: Uint8Array;
  readonly lastSeq: bigint;
  /** The hash of what the governor signed. */
  readonly digest: Uint8Array;
  readonly regime: Regime;
  readonly isUpgrade: boolean;
}

/** A service's genesis and amendments, checked against its id. */
export interface Charter {
  readonly service: Uint8Array;
  readonly governor: Uint8Array;
  readonly first: Regime;
  readonly amendments: readonly Amendment[];
}

function readHeader(reader: Reader): Record<"operator" | "governor" | "bodyHash", Uint8Array> {
  const isBound = reader.label("bound-genesis");
  reader.expect(isBound || reader.label("genesis"), "has a label that this client does not know");
  const [operator, governor] = [readKey(reader), readKey(reader)];
  const [_nonce, bodyHash] = [reader.take(32), reader.take(32)];
  if (isBound) reader.take(32 + 8);
  return { operator, governor, bodyHash };
}

export function parseGenesis(service: Uint8Array, genesis: Uint8Array): Charter {
  const { header, body } = Reader.whole(genesis, "the genesis", (reader) => ({
    header: reader.spanned(readHeader),
    body: reader.rest(),
  }));
  const id = sha256(header.bytes);
  demand(equalBytes(id, service), "V3", `the server runs another service, ${bytesToHex(id)}`);
  const isNamed = equalBytes(hash("genesis-body", body), header.bodyHash);
  demand(isNamed, "V4", "the genesis is not the one that its header names");
  return Reader.whole(body, "the genesis", (reader) => {
    const [parameters, release] = [readLeaves(reader), parseRelease(reader.rest())];
    decodeMembers(release.schema.params, parameters, "V5");
    const first = { operator: header.operator, release };
    return { service, governor: header.governor, first, amendments: [] };
  });
}

export function latestRegime(charter: Charter): Regime {
  return charter.amendments.at(-1)?.regime ?? charter.first;
}

export function regimeAt(charter: Charter, seq: bigint): Regime {
  return charter.amendments.findLast(({ lastSeq }) => lastSeq < seq)?.regime ?? charter.first;
}

/** Oldest first. */
export function releasesOf(charter: Charter): Release[] {
  const upgrades = charter.amendments.filter((amendment) => amendment.isUpgrade);
  return [charter.first.release, ...upgrades.map(({ regime }) => regime.release)];
}

function upgraded(regime: Regime, bytes: Uint8Array): Regime {
  const release = parseRelease(bytes);
  demand(release.backend === regime.release.backend, "V42", "an upgrade changes the backend");
  demand(release.suite === regime.release.suite, "V38", "an upgrade changes the hash suite");
  return { ...regime, release };
}

function parseAmendment(charter: Charter, bytes: Uint8Array): Amendment {
  const [body, signature] = [bytes.subarray(0, -64), bytes.subarray(-64)];
  const { place, kind, change } = Reader.whole(body, "an amendment", (reader) => {
    reader.oneOf("version", [1]);
    const place = reader.spanned(() => ({
      number: reader.u32(),
      lastSeq: reader.u64(),
      head: reader.take(32),
    }));
    const kind = reader.oneOf("kind", [1, 2]);
    return { place, kind, change: kind === 1 ? readKey(reader) : reader.rest() };
  });
  const isUpgrade = kind === 2;
  const subject = isUpgrade ? hash("release", change) : change;
  const signed = labelled("amendment", charter.service, place.bytes, u8(kind), subject);
  const isSigned = verifies(charter.governor, signed, signature);
  demand(isSigned, "V36", "an amendment is not signed by this service's governor");
  demand(place.number === charter.amendments.length + 1, "V37", "an amendment is out of order");
  const { lastSeq } = place;
  demand(lastSeq >= (charter.amendments.at(-1)?.lastSeq ?? 0n), "V35", "an amendment goes back");
  const before = latestRegime(charter);
  const regime = isUpgrade ? upgraded(before, change) : { ...before, operator: change };
  return { bytes, lastSeq, digest: sha256(signed), regime, isUpgrade };
}

/**
 * The charter with all of a server's amendments. Those that it has already stay even if the server
 * now withholds them, or a key that the governor has replaced would count again.
 */
export function amended(charter: Charter, all: readonly Uint8Array[]): Charter {
  demand(all.length <= MAX_AMENDMENTS, "V1", `there are more than ${MAX_AMENDMENTS} amendments`);
  const amendments = [...charter.amendments];
  const grown = { ...charter, amendments };
  for (const [index, bytes] of all.entries()) {
    const known = amendments[index];
    if (!known) amendments.push(parseAmendment(grown, bytes));
    else demand(equalBytes(known.bytes, bytes), "V37", "the server has changed an amendment");
  }
  return amendments.length === charter.amendments.length ? charter : grown;
}
