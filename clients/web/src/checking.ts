// What a file that is said to be a disclosure comes to.

import {
  type Audit,
  type Client,
  InputError,
  InvalidDisclosure,
  type Reply,
  type Standing,
} from "sumac-client";
import type { Auditor } from "./auditor.js";
import { readText } from "./files.js";
import type { Storage } from "./storage.js";
import { explainBriefly, UNCHECKED, type Wording, wordingOf } from "./words.js";

export interface Checker {
  readonly client: Client;
  readonly storage: Storage;
  readonly auditor: Auditor | undefined;
}

export interface Checked {
  readonly wording: Wording;
  /** Only what its caller and the operator have signed is ever shown. */
  readonly reply?: Reply;
  readonly audit?: Audit;
  readonly detail?: string;
  /** When this browser first found the request audited, if that was before. */
  readonly confirmedBefore?: number | undefined;
}

const NO_DISCLOSURE: Wording = {
  tone: "bad",
  title: "Not a disclosure",
  text: "This file shows no request.",
};
const FAILED: Wording = {
  tone: "wait",
  title: "Cannot be checked now",
  text: "Nothing is known of this request. Do not rely on it.",
};

async function described(storage: Storage, standing: Standing): Promise<Checked> {
  const wording = wordingOf(standing);
  if (!("reply" in standing)) return { wording, detail: standing.reason };
  const { reply, audit } = standing;
  if (standing.status !== "audited") return { wording, reply, audit };
  const confirmedBefore = await storage.get("confirmed", reply.request);
  if (confirmedBefore === undefined) await storage.put("confirmed", Date.now(), reply.request);
  return { wording, reply, audit, confirmedBefore };
}

function refused(error: unknown): Checked {
  if (error instanceof InvalidDisclosure) {
    const { rule, message: reason, otherService } = error;
    return {
      wording: wordingOf({ status: "invalid", rule, reason, otherService }),
      detail: reason,
    };
  }
  return {
    wording: error instanceof InputError ? NO_DISCLOSURE : FAILED,
    detail: explainBriefly(error),
  };
}

export async function checkFile(
  { client, storage, auditor }: Checker,
  file: Blob,
): Promise<Checked> {
  try {
    const text = await readText(file);
    if (!auditor) return { wording: UNCHECKED, reply: await client.open(text) };
    const check = await auditor();
    return await described(storage, await check(text));
  } catch (error) {
    return refused(error);
  }
}
