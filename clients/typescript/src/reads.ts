// "Reads" in docs/api.md.

import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { labelled, Reader, u8, u32, u64 } from "./bytes.js";
import { type Charter, latestRegime } from "./charter.js";
import { readDisclosure } from "./disclosure.js";
import { leavesBytes } from "./field.js";
import { findMethod } from "./release.js";
import { Reply } from "./reply.js";
import { decodeResponse, readResponse, type Verdict } from "./response.js";
import { demand } from "./rules.js";
import { verifies } from "./signatures.js";
import { nameBytes } from "./signed-request.js";
import type { Key } from "./wallet.js";

export const MAX_PAGE = 1000;
export const MAX_WAIT_SECONDS = 30;

/** What a query would answer. It is the operator's signed word, and is never proven. */
export interface Answer extends Verdict {
  /** The last `seq` that had run. */
  readonly asOf: bigint;
  /** In seconds since 1970, if the method reads the time. */
  readonly time: bigint | undefined;
}

/** A part of an address's history. The operator can leave a request out. */
export interface Page {
  /** Oldest first. */
  readonly requests: Reply[];
  /** The `seq` that this page goes up to. Ask on after it. */
  readonly through: bigint;
  /** Whether there is more to ask for now. An empty page may have more. */
  readonly hasMore: boolean;
  /** The service keeps no history up to this `seq`. */
  readonly keptAfter: bigint;
}

/** An answer that is read. It gives its value only if that holds under a charter. */
type Unchecked<T> = (charter: Charter) => T;

export interface Question<T> {
  readonly kind: "query" | "history";
  readonly bytes: Uint8Array;
  /** The seconds for which the server may hold its answer back. */
  readonly wait: number;
  readAnswer(reader: Reader): Unchecked<T>;
}

export interface Read {
  readonly bytes: Uint8Array;
  /** The hash of what the caller signed. */
  readonly digest: Uint8Array;
}

function readQueryAnswer(reader: Reader, name: string): Unchecked<Answer> {
  const [asOf, time] = [reader.u64(), reader.flag() ? reader.u64() : undefined];
  const response = readResponse(reader);
  return (charter) => {
    const method = findMethod(latestRegime(charter).release, name);
    demand(method !== undefined, "V11", "the answer is to a method that the program lacks");
    const isTimed = method.timed ?? false;
    demand(isTimed === (time !== undefined), "V69", "only a timed method has a time, and must");
    return { asOf, time, ...decodeResponse(method, response, "V1") };
  };
}

function readPage(reader: Reader, after: bigint, limit: number): Unchecked<Page> {
  const [keptAfter, through, hasMore] = [reader.u64(), reader.u64(), reader.flag()];
  const disclosures = reader.list(MAX_PAGE, readDisclosure);
  return (charter) => {
    demand(disclosures.length <= limit, "V68", "the page is longer than was asked");
    let last = after;
    for (const { receipt } of disclosures) {
      demand(receipt.outcome.seq > last, "V68", "the page does not rise from the seq asked for");
      last = receipt.outcome.seq;
    }
    demand(through >= last, "V68", "the page ends before its last request, or before its start");
    demand(!hasMore || through > after, "V68", "the page promises more, and goes no further");
    const requests = disclosures.map((disclosure) => new Reply(charter, disclosure));
    return { requests, through, hasMore, keptAfter };
  };
}

export function queryOf(name: string, leaves: readonly bigint[]): Question<Answer> {
  const bytes = concatBytes(nameBytes(name), leavesBytes(leaves));
  return { kind: "query", bytes, wait: 0, readAnswer: (reader) => readQueryAnswer(reader, name) };
}

export function historyOf(after: bigint, limit: number, wait: number): Question<Page> {
  const bytes = concatBytes(u64(after), u32(limit), u8(wait));
  return { kind: "history", bytes, wait, readAnswer: (reader) => readPage(reader, after, limit) };
}

export function signRead(
  service: Uint8Array,
  key: Key,
  question: Question<unknown>,
  { challenge, nonce, expiry }: { challenge: Uint8Array; nonce: Uint8Array; expiry: bigint },
): Read {
  const terms = concatBytes(key.publicKey, challenge, nonce, u64(expiry), question.bytes);
  const signed = labelled(question.kind, service, terms);
  return { bytes: concatBytes(u8(1), terms, key.sign(signed)), digest: sha256(signed) };
}

export function checkAnswer<T>(
  charter: Charter,
  question: Question<T>,
  read: Read,
  reply: Uint8Array,
): T {
  const { answer, signature } = Reader.whole(reply, "the answer", (reader) => ({
    version: reader.oneOf("version", [1]),
    answer: reader.spanned(() => ({ check: question.readAnswer(reader) })),
    signature: reader.take(64),
  }));
  const signed = labelled(`${question.kind}-answer`, read.digest, answer.bytes);
  const isSigned = verifies(latestRegime(charter).operator, signed, signature);
  demand(isSigned, "V67", "the answer is not signed by the operator, for this read");
  return answer.check(charter);
}
