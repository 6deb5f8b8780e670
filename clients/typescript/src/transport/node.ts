import { X509Certificate } from "node:crypto";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { InputError } from "../errors.js";
import type { Link } from "./link.js";

/** `Describe` is the largest answer, with up to 3 MiB for each release. */
const MAX_ANSWER = 256 << 20;
/** Without pings, each new sending would go down the same dead connection. */
const PINGS = { pingIntervalMs: 10_000, pingTimeoutMs: 10_000 };

function checkAuthority(ca: string): void {
  try {
    new X509Certificate(ca);
  } catch {
    throw new InputError("ca must be the text of a certificate in PEM");
  }
}

/** gRPC over HTTP/2. A connection that is idle does not keep the process alive. */
export function openLink(baseUrl: string, ca: string | undefined): Link {
  if (ca !== undefined) checkAuthority(ca);
  const sessionManager = new Http2SessionManager(baseUrl, PINGS, ca === undefined ? {} : { ca });
  return {
    transport: createGrpcTransport({ baseUrl, sessionManager, readMaxBytes: MAX_ANSWER }),
    hint: "",
    close: () => sessionManager.abort(),
  };
}
