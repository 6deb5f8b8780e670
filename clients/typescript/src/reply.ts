import { equalBytes } from "@noble/curves/utils.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { addressOf } from "./address.js";
import { labelled } from "./bytes.js";
import { type Charter, type Regime, regimeAt } from "./charter.js";
import { commitToResponse } from "./commitments/index.js";
import { type Disclosure, formatDisclosureFile } from "./disclosure.js";
import { formatFile } from "./files.js";
import { decodeResponse } from "./response.js";
import { demand } from "./rules.js";
import type { Method } from "./schema.js";
import { verifies } from "./signatures.js";
import { checkSubmission, MAX_LIFETIME, requestId } from "./signed-request.js";
import { decodeMembers, type Value, type Values, widths } from "./values.js";

function checkReceipt(service: Uint8Array, regime: Regime, { signed, receipt }: Disclosure): void {
  const { outcome } = receipt;
  demand(equalBytes(receipt.service, service), "V53", "the receipt is not this service's");
  const promise = labelled("receipt", service, outcome.bytes);
  const isSigned = verifies(regime.operator, promise, receipt.signature);
  demand(isSigned, "V53", "the receipt is not signed by the operator's key for its seq");
  const isNamed = equalBytes(outcome.request, requestId(service, signed));
  demand(isNamed, "V54", "the receipt is for another request");
  demand(outcome.seq <= signed.terms.expiry, "V14", "the request ran after its expiry");
  const lifetime = signed.terms.expiry - outcome.seq;
  demand(lifetime < MAX_LIFETIME, "V15", "the request ran too long before its expiry");
}

function checkOutputs(
  method: Method,
  { signed, receipt }: Disclosure,
): { published: Values; time: bigint | undefined } {
  const { outputs } = receipt.outcome;
  const { window } = signed.terms;
  const count = widths({ struct: method.outputs }).length;
  const isWhole = outputs.length === count + (window ? 1 : 0);
  demand(isWhole, "V12", "the receipt has other outputs than its method publishes");
  const time = outputs[count];
  if (window && time !== undefined) {
    const isWithin = window.earliest <= time && time <= window.latest;
    demand(isWithin, "V70", "the request ran outside the window that its caller signed");
  }
  return { published: decodeMembers(method.outputs, outputs.slice(0, count), "V12"), time };
}

/**
 * A request and its answer, as its caller and the operator signed them. It is the operator's word
 * until `Client.check` finds it audited.
 */
export class Reply {
  readonly #disclosure: Disclosure;
  readonly #regime: Regime;
  readonly seq: bigint;
  /** The request's id. */
  readonly request: string;
  /** The caller's address. */
  readonly caller: string;
  readonly method: string;
  /** The method's schema, as it was at `seq`. */
  readonly definition: Method;
  readonly args: Values;
  /** Undefined after a rejection. */
  readonly result: Value | undefined;
  /** The reason, if the program rejected the request. It then changed nothing. */
  readonly rejected: string | undefined;
  /** What the method published. A rejected request publishes zeros. */
  readonly published: Values;
  /** When it ran, in seconds since 1970, if the method reads the time. */
  readonly time: bigint | undefined;

  /** @internal Checks V53 to V56, and the rules that any request keeps. */
  constructor(charter: Charter, disclosure: Disclosure) {
    const { signed, blinding, response, receipt } = disclosure;
    const { seq, request: id, commitment } = receipt.outcome;
    const regime = regimeAt(charter, seq);
    checkReceipt(charter.service, regime, disclosure);
    const { method, args } = checkSubmission(charter.service, regime.release, disclosure);
    const { published, time } = checkOutputs(method, disclosure);
    const { result, rejected } = decodeResponse(method, response, "V56");
    const opened = commitToResponse(regime.release, method, { id, blinding }, response);
    demand(opened === commitment, "V56", "the response is not the one that the operator signed");
    this.#disclosure = disclosure;
    this.#regime = regime;
    this.seq = seq;
    this.request = bytesToHex(id);
    this.caller = addressOf(signed.caller);
    this.method = method.name;
    this.definition = method;
    this.args = args;
    this.result = result;
    this.rejected = rejected;
    this.published = published;
    this.time = time;
  }

  /** @internal */
  get disclosure(): Disclosure {
    return this.#disclosure;
  }

  /** @internal The key that signed its receipt. */
  get operator(): Uint8Array {
    return this.#regime.operator;
  }

  /** @internal Checks it again, unless `charter` has the very regime that it was checked under. */
  under(charter: Charter): Reply {
    const isSame = regimeAt(charter, this.seq) === this.#regime;
    return isSame ? this : new Reply(charter, this.#disclosure);
  }

  /** The text of a file for `sumac-verify receipt`. It shows no argument and no result. */
  receiptFile(): string {
    const { service, bytes } = this.#disclosure.receipt;
    const shown = { service: bytesToHex(service), seq: Number(this.seq), request: this.request };
    return formatFile("receipt", { ...shown, receipt: bytesToHex(bytes) });
  }

  /** The text of a file that shows this whole request to whoever gets it. */
  disclosureFile(): string {
    return formatDisclosureFile(this.#disclosure);
  }
}
