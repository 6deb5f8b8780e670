import type { Reader } from "./bytes.js";
import { readElement, readLeaves } from "./field.js";

/** What the trace holds of a request that has run. */
export interface Outcome {
  readonly bytes: Uint8Array;
  readonly seq: bigint;
  readonly request: Uint8Array;
  readonly commitment: bigint;
  /** The published leaves, then the time if the method reads it. */
  readonly outputs: readonly bigint[];
}

export interface Receipt {
  readonly bytes: Uint8Array;
  readonly service: Uint8Array;
  readonly outcome: Outcome;
  readonly signature: Uint8Array;
}

export function readOutcome(reader: Reader): Outcome {
  return reader.spanned(() => {
    const seq = reader.u64();
    reader.expect(seq > 0n, "has the seq 0");
    const [request, commitment] = [reader.take(32), readElement(reader)];
    return { seq, request, commitment, outputs: readLeaves(reader) };
  });
}

export function readReceipt(reader: Reader): Receipt {
  return reader.spanned(() => {
    reader.oneOf("version", [1]);
    return { service: reader.take(32), outcome: readOutcome(reader), signature: reader.take(64) };
  });
}
