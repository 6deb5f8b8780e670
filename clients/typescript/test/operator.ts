// The least of an operator: it signs whatever it is told to, for a program of two methods.

import type { TestContext } from "node:test";
import { Code, ConnectError } from "@connectrpc/connect";
import { equalBytes } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { hash, labelled, Reader, u8, u32, u64 } from "#src/bytes.js";
import { commitToResponse } from "#src/commitments/index.js";
import { elementBytes, leavesBytes, parseElement } from "#src/field.js";
import type { SubmitRequest } from "#src/generated/sumac/v1/service_pb.js";
import { Client, type ConnectOptions, type Method, type Reply, Wallet } from "#src/index.js";
import { readSignedRequest, requestId } from "#src/signed-request.js";
import { Key } from "#src/wallet.js";
import { type Calls, StandIn } from "./stand-in.js";

export const keyOf = (byte: number): Key => new Key("", new Uint8Array(32).fill(byte));
export const ann = Wallet.create().key("ann");

const PAY: Method = {
  name: "pay",
  doc: "",
  args: [{ name: "amount", type: { uint: 64 } }],
  result: { uint: 64 },
  reasons: ["Poor"],
  outputs: [],
};
const LOCK: Method = { ...PAY, name: "lock", timed: true };
export const SCHEMA = { name: "bank", params: [], methods: [PAY, LOCK] };

export function releaseOf(schema: object, suite = 1, backend = 0): Uint8Array {
  const json = utf8ToBytes(JSON.stringify(schema));
  return concatBytes(u8(2), u32(json.length), json, Uint8Array.of(suite, backend, 1), u32(0));
}

/** What the operator says of a request. */
export interface Word {
  key: Key;
  service: Uint8Array;
  seq: bigint;
  id: Uint8Array;
  outputs: bigint[];
  status: number;
  result: bigint[];
  /** The result that the receipt commits to, if that is another. */
  committed?: bigint[];
}

export class Operator {
  readonly governor = keyOf(2);
  readonly service: Uint8Array;
  readonly amendments: Uint8Array[] = [];
  /** The `seq` of each request that has run, by its id. */
  readonly ran = new Map<string, bigint>();
  genesis: Uint8Array;
  key = keyOf(1);
  challenge = new Uint8Array(32);
  lie: Partial<Word> = {};
  /** The answers to the next reads. After them, a read gets the result 7. */
  answers: Uint8Array[] = [];

  constructor(nonce = 0, release = releaseOf(SCHEMA)) {
    const body = concatBytes(u32(0), release);
    const keys = [this.key.publicKey, this.governor.publicKey, new Uint8Array(32).fill(nonce)];
    const header = labelled("genesis", ...keys, hash("genesis-body", body));
    this.service = sha256(header);
    this.genesis = concatBytes(header, body);
  }

  amend(kind: 1 | 2, change: Uint8Array, signer = this.governor, lastSeq = this.ran.size): void {
    const number = u32(this.amendments.length + 1);
    const place = concatBytes(number, u64(BigInt(lastSeq)), new Uint8Array(32), u8(kind));
    const subject = kind === 1 ? change : hash("release", change);
    const signature = signer.sign(labelled("amendment", this.service, place, subject));
    this.amendments.push(concatBytes(u8(1), place, change, signature));
  }

  handOver(key: Key): void {
    this.amend(1, key.publicKey);
    this.key = key;
  }

  get calls(): Calls {
    return {
      describe: () => ({
        genesis: this.genesis,
        amendments: this.amendments,
        nextSeq: BigInt(this.ran.size + 1),
        challenge: this.challenge,
      }),
      submit: (request) => this.#submit(request),
      query: ({ signed }) => this.#read("query", signed),
      readHistory: ({ signed }) => this.#read("history", signed),
    };
  }

  #submit(request: SubmitRequest): { receipt: Uint8Array; status: number; result: Uint8Array[] } {
    const signed = Reader.whole(request.signed, "", readSignedRequest);
    const id = requestId(this.service, signed);
    const seq = this.ran.get(bytesToHex(id)) ?? BigInt(this.ran.size + 1);
    this.ran.set(bytesToHex(id), seq);
    const outputs = signed.terms.window ? [signed.terms.window.latest] : [];
    const truth = { key: this.key, service: this.service, seq, id, outputs, status: 0 };
    const word: Word = { ...truth, result: [7n], ...this.lie };
    const commitment = commitToResponse(
      { backend: "groth16", suite: "mimc" },
      PAY,
      { id, blinding: parseElement(request.blinding) },
      { status: word.status, result: word.committed ?? word.result },
    );
    const outcome = [u64(word.seq), word.id, elementBytes(commitment), leavesBytes(word.outputs)];
    const promise = concatBytes(word.service, ...outcome);
    const receipt = concatBytes(u8(1), promise, word.key.sign(labelled("receipt", promise)));
    return { receipt, status: word.status, result: word.result.map(elementBytes) };
  }

  #read(kind: string, read: Uint8Array): { signed: Uint8Array } {
    const terms = read.subarray(1, -64);
    if (!equalBytes(terms.subarray(32, 64), this.challenge)) {
      throw new ConnectError("old", Code.FailedPrecondition, { "sumac-refusal": "stale" });
    }
    const answer = this.answers.shift() ?? concatBytes(u64(0n), u8(0), u8(0), leavesBytes([7n]));
    const signed = labelled(`${kind}-answer`, hash(kind, this.service, terms), answer);
    return { signed: concatBytes(u8(1), answer, (this.lie.key ?? this.key).sign(signed)) };
  }
}

export function pageOf(through: bigint, hasMore: boolean, ...replies: Reply[]): Uint8Array {
  const all = replies.map((reply) => hexToBytes(JSON.parse(reply.disclosureFile()).disclosure));
  return concatBytes(u64(0n), u64(through), u8(Number(hasMore)), u32(all.length), ...all);
}

export async function connected(
  test: TestContext,
  options: Partial<ConnectOptions> = {},
  operator = new Operator(),
): Promise<{ operator: Operator; server: StandIn; client: Client }> {
  const server = await StandIn.start(test, operator.calls);
  const service = bytesToHex(operator.service);
  const client = await Client.connect({ server: server.url, service, ...options });
  test.after(() => client.close());
  return { operator, server, client };
}
