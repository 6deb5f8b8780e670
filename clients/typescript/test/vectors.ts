// The files of clients/vectors, whose README gives their form.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { labelled } from "#src/bytes.js";
import { amended, type Charter, parseGenesis } from "#src/charter.js";
import type { Method, Type } from "#src/index.js";
import { historyOf, type Question, queryOf, type Read, signRead } from "#src/reads.js";
import { Key, Wallet } from "#src/wallet.js";

interface Served {
  why: string;
  service: string;
  genesis: string;
  amendments: string[];
  rule: string | null;
  method: string;
  arguments: string[];
  status: number;
  result: string[];
}

interface Cases {
  names: { text: string; name: string | null; address?: string };
  signatures: { why: string; key: string; message: string; signature: string; valid: boolean };
  values: { type: Type; leaves: string[]; valid: boolean; value?: unknown };
  commitments: Pick<Served, "arguments" | "status" | "result"> &
    Record<"blinding" | "request_id" | "request" | "response", string> & {
      backend: "groth16" | "spartan";
      suite: "mimc" | "poseidon";
      method: Method;
    };
  disclosures: Served &
    Record<"disclosure" | "auditor" | "attestation" | "standing" | "caller", string> & {
      proof: string | null;
      seq: number;
      outputs: string[];
    };
  reads: Served &
    Record<"kind" | "seed" | "challenge" | "nonce" | "read" | "reply", string> &
    Record<"expiry" | "after" | "limit" | "wait" | "as_of" | "kept_after" | "through", number> & {
      valid: boolean;
      time: number | null;
      has_more: boolean;
      seqs: number[];
    };
}

export function vectors<Name extends keyof Cases>(
  name: Name,
): { secret: string; cases: Cases[Name][] } {
  const text = readFileSync(new URL(`../../../vectors/${name}.json`, import.meta.url), "utf8");
  const { shared } = JSON.parse(text);
  const file = JSON.parse(text, (_, value) =>
    shared && typeof value === "string" && value.startsWith("@") ? shared[value.slice(1)] : value,
  );
  assert.ok(file.cases.length > 0);
  return file;
}

export const element = (hex: string): bigint => BigInt(`0x${hex}`);

export function walletOf(secret: string): Wallet {
  const check = bytesToHex(hmac(sha256, hexToBytes(secret), labelled("wallet-check"))).slice(0, 8);
  return Wallet.parse(JSON.stringify({ format: "sumac-wallet", version: 1, secret, check }));
}

export function charterOf({ service, genesis, amendments }: Served): Charter {
  const charter = parseGenesis(hexToBytes(service), hexToBytes(genesis));
  return amended(charter, amendments.map(hexToBytes));
}

export function askedIn(vector: Cases["reads"]): { question: Question<unknown>; read: Read } {
  const question =
    vector.kind === "query"
      ? queryOf(vector.method, vector.arguments.map(element))
      : historyOf(BigInt(vector.after), vector.limit, vector.wait);
  const read = signRead(
    hexToBytes(vector.service),
    new Key("", hexToBytes(vector.seed)),
    question,
    {
      challenge: hexToBytes(vector.challenge),
      nonce: hexToBytes(vector.nonce),
      expiry: BigInt(vector.expiry),
    },
  );
  return { question, read };
}
