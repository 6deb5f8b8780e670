import { concatBytes } from "@noble/hashes/utils.js";
import { type Reader, u8 } from "./bytes.js";
import { leavesBytes, readLeaves } from "./field.js";
import { demand } from "./rules.js";
import type { Method } from "./schema.js";
import { decode, type Value } from "./values.js";

export interface Response {
  readonly status: number;
  /** Empty after a rejection. */
  readonly result: readonly bigint[];
}

/** What a program made of a request. Just one of the two is defined. */
export interface Verdict {
  readonly result: Value | undefined;
  /** The reason, if the program rejected the request. It then changed nothing. */
  readonly rejected: string | undefined;
}

export function readResponse(reader: Reader): Response {
  const status = reader.u8();
  return { status, result: status === 0 ? readLeaves(reader) : [] };
}

export function responseBytes({ status, result }: Response): Uint8Array {
  return status === 0 ? concatBytes(u8(0), leavesBytes(result)) : u8(status);
}

export function decodeResponse(method: Method, response: Response, rule: string): Verdict {
  if (response.status === 0) {
    return { result: decode(method.result, response.result, rule), rejected: undefined };
  }
  const rejected = method.reasons[response.status - 1];
  demand(rejected !== undefined, rule, "the response's status is none of its method's reasons");
  demand(response.result.length === 0, rule, "a rejection has a result");
  return { result: undefined, rejected };
}
