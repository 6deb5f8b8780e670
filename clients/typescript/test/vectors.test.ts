import assert from "node:assert/strict";
import { test } from "node:test";
import { Code, ConnectError } from "@connectrpc/connect";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { latestRegime } from "#src/charter.js";
import { commitToRequest, commitToResponse } from "#src/commitments/index.js";
import { elementBytes } from "#src/field.js";
import {
  type Answer,
  Client,
  type Page,
  type Reply,
  type Standing,
  type Type,
} from "#src/index.js";
import { checkAnswer } from "#src/reads.js";
import { findMethod } from "#src/release.js";
import { decodeResponse } from "#src/response.js";
import { Violation } from "#src/rules.js";
import { verifies } from "#src/signatures.js";
import { decode, encode } from "#src/values.js";
import { refusal, StandIn } from "./stand-in.js";
import { askedIn, charterOf, element, vectors, walletOf } from "./vectors.js";

const hexOf = (leaves: bigint[]): string[] => leaves.map((leaf) => bytesToHex(elementBytes(leaf)));

/** The value that `sumac --json` prints as `json`. */
function fromPrinted(type: Type, json: unknown): unknown {
  if (type === "field" || type === "blinding") return BigInt(json as string);
  if (typeof type === "string") return json;
  if ("uint" in type || "int" in type) return BigInt(json as string | number);
  if ("bytes" in type) return hexToBytes((json as string).slice(2));
  if ("option" in type) return json === null ? null : fromPrinted(type.option, json);
  if ("array" in type) return (json as unknown[]).map((item) => fromPrinted(type.array[0], item));
  if (!("struct" in type)) return json;
  const members = json as Record<string, unknown>;
  return Object.fromEntries(
    type.struct.map(({ name, type }) => [name, fromPrinted(type, members[name])]),
  );
}

test("names are respelled and refused as in Rust", () => {
  const { secret, cases } = vectors("names");
  const wallet = walletOf(secret);
  for (const { text, name, address } of cases) {
    if (name === null) {
      assert.throws(() => wallet.key(text), { name: "InputError" }, JSON.stringify(text));
    } else {
      const key = wallet.key(text);
      assert.deepEqual([key.name, key.address], [name, address]);
    }
  }
});

test("signatures count as in Rust", () => {
  for (const { why, key, message, signature, valid } of vectors("signatures").cases) {
    assert.equal(verifies(hexToBytes(key), hexToBytes(message), hexToBytes(signature)), valid, why);
  }
});

test("values and their leaves are Rust's, both ways", () => {
  for (const vector of vectors("values").cases) {
    const { type, leaves, valid, value } = vector;
    const read = (): unknown => decode(type, leaves.map(element), "V55");
    if (valid) {
      assert.deepEqual(hexOf(encode(type, read())), leaves);
      assert.deepEqual(read(), fromPrinted(type, value), JSON.stringify(vector));
    } else {
      assert.throws(read, Violation, JSON.stringify(vector));
    }
  }
});

test("commitments are Rust's", () => {
  for (const vector of vectors("commitments").cases) {
    const { method, status } = vector;
    const request = { id: hexToBytes(vector.request_id), blinding: element(vector.blinding) };
    const made = [
      commitToRequest(vector, method, request.blinding, vector.arguments.map(element)),
      commitToResponse(vector, method, request, { status, result: vector.result.map(element) }),
    ];
    assert.deepEqual(hexOf(made), [vector.request, vector.response]);
  }
});

/** The vectors' standings do not set rejected requests apart. */
function statusOf(standing: Standing): string {
  const isRejected = "reply" in standing && standing.reply.rejected !== undefined;
  if (standing.status === "contradicted") return standing.status;
  assert.equal(standing.status === "rejected", isRejected);
  if (standing.status !== "rejected") return standing.status;
  return standing.audited ? "audited" : "pending";
}

function leavesOf({ seq, caller, method, definition, ...reply }: Reply): object {
  const time = reply.time === undefined ? [] : [reply.time];
  return {
    seq: Number(seq),
    caller,
    method,
    arguments: hexOf(encode({ struct: definition.args }, reply.args)),
    status: definition.reasons.indexOf(reply.rejected ?? "") + 1,
    result: reply.rejected ? [] : hexOf(encode(definition.result, reply.result)),
    outputs: hexOf([...encode({ struct: definition.outputs }, reply.published), ...time]),
  };
}

for (const vector of vectors("disclosures").cases) {
  const { why, service, auditor, disclosure, proof, standing, rule } = vector;
  test(`a disclosure is ${standing}: ${why}`, async (t) => {
    const [genesis, amendments] = [hexToBytes(vector.genesis), vector.amendments.map(hexToBytes)];
    const server = await StandIn.start(t, {
      describe: () => ({ genesis, amendments, nextSeq: 1n }),
      proveInclusion: () => {
        if (proof === null) throw new ConnectError("no such request", Code.OutOfRange);
        return { proof: hexToBytes(proof) };
      },
    });
    const connecting = Client.connect({ server: server.url, service });
    if (standing === "refused") {
      const message = new RegExp(`\\(${rule ?? "V1"}\\)$`);
      return assert.rejects(connecting, { name: "BadAnswer", message });
    }
    const client = await connecting;
    const file = JSON.stringify({ format: "sumac-disclosure", version: 1, disclosure });
    const options = { attestation: hexToBytes(vector.attestation), auditor };
    const found = await client.check(file, options);
    assert.equal(statusOf(found), standing);
    if ("rule" in found) assert.equal(found.rule, rule ?? "V1");
    else if (standing !== "contradicted") {
      assert.deepEqual({ ...vector, ...leavesOf(found.reply) }, vector);
      assert.equal(JSON.parse(found.reply.disclosureFile()).disclosure, disclosure);
    }
    // One that was opened beforehand, under all the server's amendments, stands no better.
    const opened = await client.open(file).catch(() => undefined);
    if (opened) assert.equal(statusOf(await client.check(opened, options)), standing);
    if (standing === "audited") {
      server.faults.ProveInclusion = [refusal(Code.OutOfRange)];
      assert.equal((await client.check(file, options)).status, "unknown");
      const other = { ...options, auditor: service };
      assert.equal((await client.check(file, other)).status, "unknown");
    }
  });
}

for (const vector of vectors("reads").cases) {
  test(`an answer is ${vector.valid ? "taken" : "refused"}: ${vector.why}`, () => {
    const [charter, { question, read }] = [charterOf(vector), askedIn(vector)];
    assert.equal(bytesToHex(read.bytes), vector.read);
    const check = (): unknown => checkAnswer(charter, question, read, hexToBytes(vector.reply));
    if (!vector.valid) return assert.throws(check, vector.rule ? { rule: vector.rule } : Violation);
    if (vector.kind === "history") {
      const { keptAfter, through, hasMore, requests } = check() as Page;
      const numbers = [keptAfter, through, ...requests.map(({ seq }) => seq)].map(Number);
      assert.deepEqual(numbers, [vector.kept_after, vector.through, ...vector.seqs]);
      return assert.equal(hasMore, vector.has_more);
    }
    const method = findMethod(latestRegime(charter).release, vector.method);
    assert.ok(method);
    const response = { status: vector.status, result: vector.result.map(element) };
    assert.deepEqual(check() as Answer, {
      asOf: BigInt(vector.as_of),
      time: vector.time === null ? undefined : BigInt(vector.time),
      ...decodeResponse(method, response, "V1"),
    });
  });
}
