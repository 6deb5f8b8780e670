import { create, fromJson, type JsonValue } from "@bufbuild/protobuf";
import { bytesToHex } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { addressOf } from "./address.js";
import { Reader } from "./bytes.js";
import { type Charter, latestRegime, releasesOf } from "./charter.js";
import { InputError } from "./errors.js";
import { elementBytes, parseElement } from "./field.js";
import { parseJson } from "./files.js";
import { type SubmitRequest, SubmitRequestSchema } from "./generated/sumac/v1/service_pb.js";
import { findMethod } from "./release.js";
import { blaming } from "./rules.js";
import type { Method } from "./schema.js";
import {
  checkSubmission,
  readSignedRequest,
  requestId,
  type Submission,
} from "./signed-request.js";
import type { Values } from "./values.js";

/** A request as `sumac sign` prints it. It shows the arguments to whoever reads it. */
export interface SavedRequest {
  signed: string;
  blinding: string;
  arguments?: string[];
}

/** A signed request. However often it is submitted, it runs at most once. */
export class Request {
  readonly #submission: Submission;
  readonly id: string;
  readonly service: string;
  /** The caller's address. */
  readonly caller: string;
  readonly method: string;
  /** The method's schema. */
  readonly definition: Method;
  readonly args: Values;
  /** @internal The sendings that have run, or may have or still may. */
  unsettled = 0;
  /** @internal Whether it has had a reply, after which no refusal is believed. */
  isAnswered = false;

  /** @internal */
  constructor(charter: Charter, submission: Submission) {
    const { signed } = submission;
    // An upgrade may have dropped the method since the request ran. No upgrade changes its arguments.
    const release =
      releasesOf(charter).findLast((release) => findMethod(release, signed.terms.method)) ??
      latestRegime(charter).release;
    const { method, args } = checkSubmission(charter.service, release, submission);
    this.#submission = submission;
    this.id = bytesToHex(requestId(charter.service, signed));
    this.service = bytesToHex(charter.service);
    this.caller = addressOf(signed.caller);
    this.method = method.name;
    this.definition = method;
    this.args = args;
  }

  /** @internal */
  get submission(): Submission {
    return this.#submission;
  }

  /** @internal */
  get message(): SubmitRequest {
    const { signed, blinding, leaves } = this.#submission;
    return create(SubmitRequestSchema, {
      signed: signed.bytes,
      blinding: elementBytes(blinding),
      arguments: leaves.map(elementBytes),
    });
  }

  /** What to store before the first sending, and give to `Client.load` later. */
  toJSON(): SavedRequest {
    const { message } = this;
    return {
      signed: base64.encode(message.signed),
      blinding: base64.encode(message.blinding),
      arguments: message.arguments.map((leaf) => base64.encode(leaf)),
    };
  }
}

function parseSaved(saved: SavedRequest | string): SubmitRequest {
  const json = typeof saved === "string" ? parseJson(saved, "saved request") : saved;
  try {
    return fromJson(SubmitRequestSchema, json as JsonValue);
  } catch {
    throw new InputError("a saved request has just signed, blinding and arguments, in base64");
  }
}

/** @internal */
export function loadRequest(charter: Charter, saved: SavedRequest | string): Request {
  const message = parseSaved(saved);
  const request = blaming(
    ({ message }) => new InputError(`the saved request is wrong: ${message}`),
    () =>
      new Request(charter, {
        signed: Reader.whole(message.signed, "its signed part", readSignedRequest),
        blinding: parseElement(message.blinding),
        leaves: message.arguments.map(parseElement),
      }),
  );
  // Nothing says what became of it before it was saved, or since.
  request.unsettled = 1;
  return request;
}
