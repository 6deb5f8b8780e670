import { parseHex32 } from "./bytes.js";
import { InputError } from "./errors.js";
import { MAX_LIFETIME } from "./signed-request.js";
import { integer } from "./values.js";

/** A day. Timers overflow not far beyond. */
const MAX_TIMEOUT_MS = 86_400_000n;

/** For a call that waits. Once aborted it throws the signal's reason, and a request may have run. */
export interface Abortable {
  readonly signal?: AbortSignal | undefined;
}

export interface ConnectOptions extends Abortable {
  /** `https://HOST:PORT`, or `http://HOST:PORT` without TLS. */
  readonly server: string;
  /** The id of the service that you trust, in hexadecimal. */
  readonly service: string;
  /** The token, if the service asks for one. */
  readonly token?: string | undefined;
  /** In Node, the PEM text of a certificate authority to trust in place of the usual ones. */
  readonly ca?: string | undefined;
  /** How long to wait for one answer; 30,000. */
  readonly timeoutMs?: number | undefined;
  /** How long to keep sending again after the first answer that is lost; 30,000. */
  readonly patienceMs?: number | undefined;
  /** How many requests the service may run before a signed one expires; 131,072, at most 2²⁰. */
  readonly lifetime?: number | undefined;
}

export interface Settings {
  readonly server: string;
  readonly service: Uint8Array;
  readonly headers: Record<string, string>;
  readonly ca: string | undefined;
  readonly timeoutMs: number;
  readonly patienceMs: number;
  readonly lifetime: bigint;
}

function parseServer(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "https:" && url?.protocol !== "http:") {
    throw new InputError("the server must be https://HOST:PORT, or http://HOST:PORT without TLS");
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new InputError("the server's address takes no user, password, query or fragment");
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

function headersOf(token: string | undefined): Record<string, string> {
  if (token === undefined) return {};
  if (typeof token !== "string" || !/^[ -~]{1,512}$/.test(token.trim())) {
    throw new InputError("a token has 1 to 512 printable ASCII characters");
  }
  return { authorization: `Bearer ${token.trim()}` };
}

export function settingsOf(options: ConnectOptions): Settings {
  const { ca, timeoutMs = 30_000, patienceMs = 30_000, lifetime = 131_072 } = options;
  const server = parseServer(options.server);
  if (ca !== undefined && server.startsWith("http:")) {
    throw new InputError("ca has no use with http://, which has no TLS");
  }
  if (typeof patienceMs !== "number" || !(patienceMs >= 0)) {
    throw new InputError("patienceMs: must be a number, and not negative");
  }
  return {
    server,
    service: parseHex32(options.service, "the service id"),
    headers: headersOf(options.token),
    ca,
    timeoutMs: Number(integer(timeoutMs, 1n, MAX_TIMEOUT_MS, "timeoutMs")),
    patienceMs,
    lifetime: integer(lifetime, 1n, MAX_LIFETIME, "lifetime"),
  };
}
