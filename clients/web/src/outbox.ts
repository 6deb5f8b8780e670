// Signed requests that have no answer yet.
//
// A request is on the disk before it is first sent, and stays there until its answer is. From then
// on only those very bytes are sent, and the service runs them once. So no reload pays twice.

import { type Signal, signal } from "@preact/signals";
import {
  type Client,
  InputError,
  Refused,
  type Reply,
  type Request,
  Unreachable,
} from "sumac-client";
import { DURABLY, type Owner, ownedBy, type Storage, type Unanswered } from "./storage.js";
import { termsOf } from "./terms.js";

/** Its sender may have paid by other means after this long, and is asked first. */
const RESEND_MS = 10 * 60_000;
const MAX_UNANSWERED = 100;

export type Progress =
  { readonly is: "sending" | "held" } | { readonly is: "failed"; readonly error: unknown };

export interface Outgoing {
  readonly stored: Unanswered;
  readonly request: Request;
  readonly progress: Signal<Progress>;
}

/** Stores an answer durably. */
type Keep = (reply: Reply) => Promise<void>;

export class Outbox {
  readonly entries = signal<readonly Outgoing[]>([]);
  /** The latest answer to one of them. */
  readonly answer = signal<Reply | undefined>(undefined);

  constructor(
    private readonly client: Client,
    private readonly storage: Storage,
    private readonly owner: Owner,
    private readonly keep: Keep,
  ) {}

  /** Returns once the request is stored. It is sent after that. */
  async add(request: Request): Promise<void> {
    const stored: Unanswered = {
      owner: this.owner,
      terms: termsOf(request.definition, request.args),
      id: request.id,
      saved: request.toJSON(),
      resendUntil: Date.now() + RESEND_MS,
    };
    const change = this.storage.transaction("outbox", "readwrite", DURABLY);
    if (await change.store.getKey([this.owner, stored.terms])) {
      throw new InputError(
        "the same request still has no answer. See to that one first, under Account",
      );
    }
    if ((await change.store.count(ownedBy(this.owner))) >= MAX_UNANSWERED) {
      throw new InputError(`${MAX_UNANSWERED} requests still have no answer. See to those first`);
    }
    await Promise.all([change.store.add(stored, [this.owner, stored.terms]), change.done]);
    this.answer.value = undefined;
    await this.reload(request);
  }

  /** Takes up what is stored, by this tab or another. `unsent` is known never to have been sent. */
  async reload(unsent?: Request): Promise<void> {
    const all = await this.storage.getAll("outbox", ownedBy(this.owner));
    const known = new Map(this.entries.value.map((entry) => [entry.stored.id, entry]));
    this.entries.value = all.map((stored) => known.get(stored.id) ?? this.#takeUp(stored, unsent));
  }

  async send(entry: Outgoing): Promise<void> {
    entry.progress.value = { is: "sending" };
    try {
      const reply = await this.client.submit(entry.request);
      await this.keep(reply);
      await this.settle([reply]);
    } catch (error) {
      entry.progress.value = { is: "failed", error };
      // Whoever has read "refused" does not expect it to run after a reload.
      if (error instanceof Refused || (error instanceof Unreachable && error.refusal)) {
        await this.#replace(entry, { ...entry.stored, resendUntil: 0 });
      }
    }
  }

  /** Drops the requests that `replies` answer. */
  async settle(replies: readonly Reply[]): Promise<void> {
    for (const reply of replies) {
      const entry = this.entries.value.find(({ stored }) => stored.id === reply.request);
      if (!entry) continue;
      this.answer.value = reply;
      await this.drop(entry);
    }
  }

  async drop(entry: Outgoing): Promise<void> {
    await this.#replace(entry, undefined);
    await this.reload();
  }

  #takeUp(stored: Unanswered, unsent: Request | undefined): Outgoing {
    const request = unsent?.id === stored.id ? unsent : this.client.load(stored.saved);
    const entry = { stored, request, progress: signal<Progress>({ is: "held" }) };
    if (Date.now() < stored.resendUntil) void this.send(entry);
    return entry;
  }

  /** Another tab may have settled the request, and have stored a new one with the same terms. */
  async #replace({ stored }: Outgoing, next: Unanswered | undefined): Promise<void> {
    const change = this.storage.transaction("outbox", "readwrite", DURABLY);
    const key: [Owner, string] = [this.owner, stored.terms];
    if ((await change.store.get(key))?.id === stored.id) {
      await (next ? change.store.put(next, key) : change.store.delete(key));
    }
    await change.done;
  }
}
