import { equalBytes } from "@noble/curves/utils.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { addressOf } from "./address.js";
import { labelled, Reader } from "./bytes.js";
import { InvalidDisclosure } from "./errors.js";
import { elementBytes, leavesBytes, readElement, readLeaves } from "./field.js";
import { formatFile, hexMember, type Members, parseFile } from "./files.js";
import { type Receipt, readReceipt } from "./receipt.js";
import { type Response, readResponse, responseBytes } from "./response.js";
import { blaming, demand, type Violation } from "./rules.js";
import { isSignedFor, readSignedRequest, type Submission } from "./signed-request.js";

/** A request with all that opens its commitments, and its receipt. Nothing of it is checked yet. */
export interface Disclosure extends Submission {
  readonly response: Response;
  readonly receipt: Receipt;
}

export function readDisclosure(reader: Reader): Disclosure {
  reader.expect(reader.label("disclosure"), "does not start with its label");
  return {
    signed: readSignedRequest(reader),
    blinding: readElement(reader),
    leaves: readLeaves(reader),
    response: readResponse(reader),
    receipt: readReceipt(reader),
  };
}

/** What a file shows to people. */
function captions({ signed, receipt }: Disclosure): Members {
  return {
    service: bytesToHex(receipt.service),
    seq: Number(receipt.outcome.seq),
    caller: addressOf(signed.caller),
    method: signed.terms.method,
  };
}

export function formatDisclosureFile(disclosure: Disclosure): string {
  const { signed, blinding, leaves, response, receipt } = disclosure;
  const opening = [elementBytes(blinding), leavesBytes(leaves), responseBytes(response)];
  const bytes = labelled("disclosure", signed.bytes, ...opening, receipt.bytes);
  return formatFile("disclosure", { ...captions(disclosure), disclosure: bytesToHex(bytes) });
}

/** Counts the names in valid JSON. `JSON.parse` hides a member behind a later one of its name. */
function countNames(json: string): number {
  const strings = [...json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"\s*(:?)/g)];
  return strings.filter(([, colon]) => colon).length;
}

function checkedFile(text: string): Disclosure {
  const file = parseFile(text, "disclosure");
  const { format: _format, version: _version, disclosure: hex, ...shown } = file;
  const bytes = hexMember(hex);
  demand(bytes !== undefined, "V1", "the file's disclosure is not hexadecimal");
  const disclosure = Reader.whole(bytes, "the disclosure", readDisclosure);
  const truth = captions(disclosure);
  for (const [name, value] of Object.entries(shown)) {
    demand(Object.hasOwn(truth, name), "V1", "the file has a member that nobody has signed");
    demand(value === truth[name], "V1", `the file shows another ${name} than was signed`);
  }
  demand(countNames(text) === Object.keys(file).length, "V1", "the file has a member twice");
  return disclosure;
}

export function parseDisclosureFile(text: string): Disclosure {
  return blaming(
    ({ message, rule }) => new InvalidDisclosure(message, rule),
    () => checkedFile(text),
  );
}

/** Tells another service's disclosure from one whose service id has been altered. */
export function invalidity(
  service: Uint8Array,
  { signed, receipt }: Disclosure,
  { rule, message }: Violation,
): InvalidDisclosure {
  if (equalBytes(receipt.service, service) || !isSignedFor(receipt.service, signed)) {
    return new InvalidDisclosure(message, rule);
  }
  const other = bytesToHex(receipt.service);
  return new InvalidDisclosure(`the disclosure is of another service, ${other}`, rule, other);
}
