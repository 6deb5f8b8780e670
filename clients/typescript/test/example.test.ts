// The worked example of docs/api.md, read from that page.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { Reader } from "#src/bytes.js";
import { commitToRequest, commitToResponse, type Scheme } from "#src/commitments/index.js";
import { pedersen } from "#src/commitments/pedersen.js";
import { poseidon } from "#src/commitments/poseidon.js";
import { P } from "#src/field.js";
import type { Method } from "#src/index.js";
import { readReceipt } from "#src/receipt.js";
import { Reply } from "#src/reply.js";
import { requestId, signRequest } from "#src/signed-request.js";
import { encode } from "#src/values.js";
import { walletOf } from "./vectors.js";

const page = readFileSync(new URL("../../../../docs/api.md", import.meta.url), "utf8");

function shown(name: string): string {
  const line = new RegExp(`^${name} += (.*(?:\\n {4,}.*)*)`, "m");
  const value = line.exec(page.slice(page.indexOf("## A worked example")))?.[1];
  assert.ok(value, `the page has no ${name}`);
  return value.replace(/\s/g, "");
}

const element = (name: string): bigint => BigInt(`0x${shown(name)}`);

const wallet = walletOf("07".repeat(32));
const service = new Uint8Array(32).fill(0x55);
const method: Method = {
  name: "transfer",
  doc: "",
  args: [
    { name: "asset", type: "code" },
    { name: "to", type: "address" },
    { name: "amount", type: { uint: 128 } },
  ],
  result: { uint: 64 },
  reasons: [],
  outputs: [],
};
const args = { asset: "USD", to: shown("bob"), amount: 250n };
const [leaves, blinding] = [encode({ struct: method.args }, args), 42n];
const response = { status: 0, result: [750n] };

function signUnder(scheme: Scheme) {
  const commitment = commitToRequest(scheme, method, blinding, leaves);
  const terms = { method: "transfer", commitment, expiry: 1000n, window: undefined };
  return signRequest(service, wallet.key("alice"), terms);
}

test("the wallet gives the page's keys", () => {
  assert.equal(bytesToHex(wallet.key("alice").publicKey), shown("alice.key"));
  assert.equal(wallet.address("bob"), shown("bob"));
  assert.equal(leaves[1], element("bob.bytes"));
});

test("each scheme gives the page's commitments", () => {
  for (const [name, scheme] of [
    ["mimc", { backend: "groth16", suite: "mimc" }],
    ["poseidon", { backend: "groth16", suite: "poseidon" }],
    ["spartan", { backend: "spartan", suite: "mimc" }],
  ] as const) {
    const signed = signUnder(scheme);
    assert.equal(signed.terms.commitment, element(`request.${name}`));
    const request = { id: requestId(service, signed), blinding };
    assert.equal(commitToResponse(scheme, method, request, response), element(`response.${name}`));
  }
});

test("the request has the page's bytes, and the page's receipts answer it", () => {
  assert.equal(bytesToHex(signUnder({ backend: "groth16", suite: "mimc" }).bytes), shown("signed"));
  for (const [backend, id, bytes] of [
    ["groth16", "request.id", "receipt"],
    ["spartan", "spartan.id", "spartan.receipt"],
  ] as const) {
    const schema = { name: "ledger", params: [], methods: [method] };
    const release = { backend, suite: "mimc", schema, hash: service, origin: undefined } as const;
    const first = { operator: hexToBytes(shown("operator.key")), release };
    const receipt = Reader.whole(hexToBytes(shown(bytes)), "the receipt", readReceipt);
    const reply = new Reply(
      { service, governor: service, first, amendments: [] },
      { signed: signUnder(release), blinding, leaves, response, receipt },
    );
    assert.deepEqual([reply.seq, reply.request, reply.args], [9n, shown(id), args]);
  }
});

test("Poseidon is the page's at every width", () => {
  const inputs = Array.from({ length: 13 }, (_, index) => BigInt(index + 1));
  const hashes = inputs.map((_, index) => poseidon(2n, inputs.slice(0, index + 1)));
  assert.equal(hashes.reduce((sum, hash) => sum + hash) % P, element("poseidon.sum"));
});

test("points are the page's, at the edges too", () => {
  const long = Array.from({ length: 20 }, (_, index) => P - BigInt(index + 1));
  const points: [string, bigint[], bigint][] = [
    ["generator.G0", [1n], 0n],
    ["generator.G1", [0n, 1n], 0n],
    ["generator.H", [], 1n],
    ["request.point", [element("request.block0"), element("request.block1")], 42n],
    ["response.point", [element("response.block0")], element("response.blinding")],
    ["identity.point", [0n], 0n],
    ["long.point", long, P - 1n],
  ];
  for (const [name, blocks, r] of points)
    assert.equal(bytesToHex(pedersen(blocks, r)), shown(name));
});
