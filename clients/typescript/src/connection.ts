// When to send a call again, and what to say when that ends.

import { type CallOptions, type Client, createClient } from "@connectrpc/connect";
import { openLink } from "#transport";
import { Forgotten, Refused, type SumacError, Unreachable } from "./errors.js";
import { classify, type Failure } from "./failures.js";
import { Sumac } from "./generated/sumac/v1/service_pb.js";
import type { Abortable, Settings } from "./options.js";
import type { Link } from "./transport/link.js";

const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 2000;

type Send<T> = (rpc: Client<typeof Sumac>, options: CallOptions) => Promise<T>;

interface Sendings {
  unsettled: number;
  isAnswered: boolean;
}

export interface Persistence extends Abortable {
  readonly patienceMs?: number;
  /** How long the server may hold its answer back, on top of the timeout. */
  readonly waitMs?: number;
  /** For `Submit`: the request, which counts its sendings that were not refused. */
  readonly request?: Sendings;
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
  });
}

/** The error that ends a request, if sending it again cannot help. */
function endOfRequest(
  failure: Failure,
  { unsettled, isAnswered }: Sendings,
): SumacError | undefined {
  const { is, message } = failure;
  if (is === "forgotten" || is === "damaged") return new Forgotten(message);
  if (is !== "refused") return undefined;
  if (!isAnswered && (failure.kind === "expired" || unsettled === 0))
    return new Refused(message, failure.kind);
  const doubt = `another sending of the request may have run, and this one was refused: ${message}`;
  return new Unreachable(doubt, failure.kind);
}

/** The same, for a call that changes nothing. */
function endOfRead(failure: Failure): SumacError | undefined {
  const { is, message } = failure;
  if (is === "refused") return new Refused(message, failure.kind);
  if (is === "damaged") return new Refused(message, "damaged");
  if (is === "misdirected")
    return new Unreachable(`the server does not take this call: ${message}`);
  return undefined;
}

export class Connection {
  readonly #settings: Settings;
  readonly #link: Link;
  readonly #rpc: Client<typeof Sumac>;
  readonly #calls = new Set<AbortController>();
  #closed: SumacError | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#link = openLink(settings.server, settings.ca);
    this.#rpc = createClient(Sumac, this.#link.transport);
  }

  /** Sends until there is an answer. Overload is waited out for as long as it takes. */
  call<T>(send: Send<T>, persistence: Persistence): Promise<T> {
    return this.#abortable(persistence, (signal) => this.#persist(send, persistence, signal));
  }

  pause(ms: number, options: Abortable): Promise<void> {
    return this.#abortable(options, (signal) => pause(ms, signal));
  }

  close(): void {
    this.#closed ??= new Unreachable("the client is closed");
    for (const call of this.#calls) call.abort(this.#closed);
    this.#link.close();
  }

  async #abortable<T>({ signal }: Abortable, work: (own: AbortSignal) => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    if (this.#closed) throw this.#closed;
    const call = new AbortController();
    const abort = (): void => call.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.#calls.add(call);
    try {
      return await work(call.signal);
    } finally {
      this.#calls.delete(call);
      signal?.removeEventListener("abort", abort);
    }
  }

  async #persist<T>(send: Send<T>, persistence: Persistence, signal: AbortSignal): Promise<T> {
    const { server, headers, timeoutMs } = this.#settings;
    const { request, waitMs = 0, patienceMs = this.#settings.patienceMs } = persistence;
    let outage: { since: number; pauseMs: number } | undefined;
    for (;;) {
      signal.throwIfAborted();
      // It counts from now, since the same request may be submitted again meanwhile.
      if (request) request.unsettled++;
      let failure: Failure;
      try {
        return await send(this.#rpc, { headers, signal, timeoutMs: timeoutMs + waitMs });
      } catch (error) {
        signal.throwIfAborted();
        failure = classify(error);
      }
      if (request && (failure.is === "refused" || failure.is === "overloaded")) request.unsettled--;
      const end = request ? endOfRequest(failure, request) : endOfRead(failure);
      if (end) throw end;
      if (failure.is === "overloaded") {
        outage = undefined;
        await pause(failure.retryMs, signal);
        continue;
      }
      // Patience starts at the first loss, or a timeout would use it all up.
      outage ??= { since: performance.now(), pauseMs: FIRST_PAUSE_MS };
      if (performance.now() - outage.since >= patienceMs) {
        throw new Unreachable(`no answer from ${server}: ${failure.message}${this.#link.hint}`);
      }
      await pause(outage.pauseMs, signal);
      outage.pauseMs = Math.min(2 * outage.pauseMs, MAX_PAUSE_MS);
    }
  }
}
