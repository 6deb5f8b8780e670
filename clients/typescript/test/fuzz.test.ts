// Each decoder gets good input with a small change. It may only refuse in its own way.

import assert from "node:assert/strict";
import { test } from "node:test";
import { equalBytes } from "@noble/curves/utils.js";
import { concatBytes, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { parseAttestation } from "#src/attestation.js";
import { Reader } from "#src/bytes.js";
import { amended, parseGenesis } from "#src/charter.js";
import { parseDisclosureFile, readDisclosure } from "#src/disclosure.js";
import { checkInclusion } from "#src/inclusion.js";
import { InputError, parseAddress, Wallet } from "#src/index.js";
import { parseName } from "#src/names.js";
import { checkAnswer } from "#src/reads.js";
import { parseRelease } from "#src/release.js";
import { Reply } from "#src/reply.js";
import { loadRequest, Request } from "#src/request.js";
import { Violation } from "#src/rules.js";
import { parseSchema } from "#src/schema-parser.js";
import { decode, encode, widths } from "#src/values.js";
import { releaseOf, SCHEMA } from "./operator.js";
import { askedIn, charterOf, element, vectors, walletOf } from "./vectors.js";

const ROUNDS = 120;

/** Gives numbers below a bound, by Park and Miller's generator. */
function seeded(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (state * 48271) % 0x7fffffff;
    return state % bound;
  };
}

function* mutants(good: Uint8Array, rounds: number): Iterable<Uint8Array> {
  const below = seeded(good.length);
  for (let round = 0; round < rounds; round++) {
    const at = below(good.length);
    const byte = [below(256), 0xff, (good[at] ?? 0) ^ (1 << below(8))][below(3)] ?? 0;
    const put = Uint8Array.from({ length: below(4) ? 1 : 0 }, () => byte);
    const dropped = [0, 1, 1, 1, 1, below(good.length)][below(6)] ?? 0;
    const mutant = concatBytes(good.subarray(0, at), put, good.subarray(at + dropped));
    if (!equalBytes(mutant, good)) yield mutant;
  }
}

/** Counts the mutants that `read` takes. */
function taken(good: Uint8Array, read: (bytes: Uint8Array) => unknown, rounds = ROUNDS): number {
  read(good);
  return [...mutants(good, rounds)].filter((mutant) => {
    try {
      read(mutant);
      return true;
    } catch (error) {
      if (error instanceof Violation || error instanceof InputError) return false;
      throw error;
    }
  }).length;
}

function takenAsText(good: string, read: (text: string) => unknown): number {
  return taken(utf8ToBytes(good), (bytes) => read(new TextDecoder().decode(bytes)));
}

const vector = vectors("disclosures").cases.find(
  ({ standing, amendments }) => standing === "audited" && amendments.length > 0,
);
assert.ok(vector?.proof);
const [charter, proof, auditor] = [charterOf(vector), vector.proof, hexToBytes(vector.auditor)];
const open = (bytes: Uint8Array): Reply =>
  new Reply(charter, Reader.whole(bytes, "it", readDisclosure));
const reply = open(hexToBytes(vector.disclosure));

test("nothing that is signed or hashed survives a change", () => {
  const { service } = charter;
  const attestation = parseAttestation(hexToBytes(vector.attestation), auditor, service);
  const decoders: [string, (bytes: Uint8Array) => unknown][] = [
    [vector.genesis, (bytes) => parseGenesis(service, bytes)],
    [vector.amendments[0] ?? "", (bytes) => amended({ ...charter, amendments: [] }, [bytes])],
    [vector.disclosure, open],
    [vector.attestation, (bytes) => parseAttestation(bytes, auditor, service)],
    [proof, (bytes) => checkInclusion(bytes, attestation)],
  ];
  for (const [good, read] of decoders) assert.equal(taken(hexToBytes(good), read), 0);
});

test("a changed answer to a read is refused, and harmless even if the operator signs it", () => {
  const valid = vectors("reads").cases.filter(({ valid }) => valid);
  for (const asked of [
    valid.find(({ result }) => result?.[0]),
    valid.find(({ seqs }) => seqs?.[0]),
  ]) {
    assert.ok(asked);
    const [charter, { question, read }] = [charterOf(asked), askedIn(asked)];
    const bytes = hexToBytes(asked.reply);
    const signed = (bytes: Uint8Array): unknown => checkAnswer(charter, question, read, bytes);
    assert.equal(taken(bytes, signed, 30), 0);
    const inner = (bytes: Uint8Array): unknown =>
      Reader.whole(bytes, "it", question.readAnswer)(charter);
    assert.ok(taken(bytes.subarray(1, -64), inner, 30) < 30);
  }
});

test("a changed release or schema is refused, or has types that can be walked", () => {
  const struct = vectors("values").cases.map(({ type }) => JSON.stringify(type));
  const methods = [...new Set(struct)].map((type, index) => ({
    ...SCHEMA.methods[0],
    name: `m${index}`,
    result: JSON.parse(type),
  }));
  const walk = (bytes: Uint8Array): unknown =>
    parseSchema(bytes).methods.map(({ result }) => widths(result));
  assert.ok(taken(utf8ToBytes(JSON.stringify({ ...SCHEMA, methods })), walk, 2000) < 1000);
  assert.ok(taken(releaseOf(SCHEMA), parseRelease, 1000) < 500);
});

test("any leaves that decode are the one encoding of their value", () => {
  const below = seeded(1);
  for (const { type, leaves } of vectors("values").cases.filter(({ leaves }) => leaves.length)) {
    for (let round = 0; round < 30; round++) {
      const changed = leaves.map(element);
      const at = below(changed.length);
      changed[at] = (changed[at] ?? 0n) ^ (1n << BigInt(below((widths(type)[at] ?? 0) + 2)));
      try {
        assert.deepEqual(encode(type, decode(type, changed, "V55")), changed);
      } catch (error) {
        if (!(error instanceof Violation)) throw error;
      }
    }
  }
});

test("a changed file or text is refused, or means the same", () => {
  const wallet = walletOf("07".repeat(32));
  const [address, file] = [wallet.address("ann"), reply.disclosureFile()];
  const saved = JSON.stringify(new Request(charter, reply.disclosure));
  const reopen = (text: string): Reply => new Reply(charter, parseDisclosureFile(text));
  const readers: [string, (text: string) => string][] = [
    [wallet.toFile(), (text) => Wallet.parse(text).toFile()],
    [address, parseAddress],
    [saved, (text) => JSON.stringify(loadRequest(charter, text))],
    [file, (text) => reopen(text).disclosureFile()],
  ];
  for (const [good, read] of readers) takenAsText(good, (text) => assert.equal(read(text), good));
  const respelledOnce = (text: string): void =>
    assert.equal(parseName(parseName(text)), parseName(text));
  assert.ok(takenAsText("“Acme”  Ltd – Müller", respelledOnce) > 0);
});
