// The table under "Refusals" in docs/api.md.

import { Code, ConnectError } from "@connectrpc/connect";
import type { RefusalKind } from "./errors.js";

/** In characters. The rest of a server's message is dropped. */
const MAX_MESSAGE = 500;
/** The bounds on a server's word for how long to wait. */
const MIN_RETRY_MS = 10;
const MAX_RETRY_MS = 30_000;

/** What one sending came to. Only the first two say that it did not run. */
export type Failure = { readonly message: string } & (
  | { readonly is: "overloaded"; readonly retryMs: number }
  | { readonly is: "refused"; readonly kind: RefusalKind }
  | { readonly is: "forgotten" | "damaged" | "misdirected" | "lost" }
);

const PLAIN_REFUSALS = new Map<Code, RefusalKind>([
  [Code.InvalidArgument, "invalid"],
  [Code.Unauthenticated, "unauthenticated"],
  [Code.OutOfRange, "out-of-range"],
]);

function failedPrecondition(refusal: string | null, message: string): Failure {
  if (refusal === null) return { is: "refused", kind: "precondition", message };
  if (refusal === "expired" || refusal === "too-early" || refusal === "stale") {
    return { is: "refused", kind: refusal, message };
  }
  return { is: refusal === "forgotten" ? "forgotten" : "lost", message };
}

export function classify(error: unknown): Failure {
  const { code, metadata, rawMessage } = ConnectError.from(error);
  const message = rawMessage.slice(0, MAX_MESSAGE).replace(/\p{C}/gu, " ") || Code[code];
  if (code === Code.PermissionDenied || code === Code.Unimplemented) {
    return { is: "misdirected", message };
  }
  // Connect makes codes of its own, such as INVALID_ARGUMENT for a reply that breaks off.
  if (metadata.get("grpc-status") !== String(code)) return { is: "lost", message };
  const [kind, refusal] = [PLAIN_REFUSALS.get(code), metadata.get("sumac-refusal")];
  if (kind) return { is: "refused", kind, message };
  if (code === Code.FailedPrecondition) return failedPrecondition(refusal, message);
  if (code === Code.ResourceExhausted && refusal === "overloaded") {
    const asked = Number(metadata.get("sumac-retry-after-ms")) || 0;
    const retryMs = Math.min(Math.max(asked, MIN_RETRY_MS), MAX_RETRY_MS);
    return { is: "overloaded", retryMs, message };
  }
  if (code === Code.AlreadyExists) return { is: "forgotten", message };
  return { is: code === Code.DataLoss ? "damaged" : "lost", message };
}
