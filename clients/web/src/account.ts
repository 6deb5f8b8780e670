// One name of the wallet at one service: its parts, and the chores that keep them up to date.

import { signal } from "@preact/signals";
import type { Client, Key, Method, Reply, Values } from "sumac-client";
import type { Auditor } from "./auditor.js";
import { Balances } from "./balances.js";
import { History } from "./history.js";
import { Outbox } from "./outbox.js";
import type { Owner, Storage } from "./storage.js";

type Chore = "storage" | "history" | "balances" | "audit";

const PAUSE_MS: Record<Chore, number> = {
  storage: 3000,
  history: 500,
  balances: 10_000,
  audit: 2000,
};
const PAUSE_AFTER_FAILURE_MS = 5000;

export class Account {
  readonly outbox: Outbox;
  readonly history: History;
  readonly balances: Balances;
  /** Why each chore last failed, while it does. */
  readonly problems = signal<{ readonly [chore in Chore]?: unknown }>({});
  /** The latest request to have been added to the history since the page was opened. */
  readonly news = signal<Reply | undefined>(undefined);

  constructor(
    readonly client: Client,
    storage: Storage,
    readonly key: Key,
    readonly auditor: Auditor | undefined,
  ) {
    const owner: Owner = [client.service, key.address];
    this.history = new History(client, storage, owner);
    this.balances = new Balances(client, storage, owner, key);
    this.outbox = new Outbox(client, storage, owner, async (reply) => {
      await this.history.add([reply]);
      void this.#try("balances", () => this.#noteNew([reply]));
    });
  }

  /** Keeps it up to date, until the function that this returns is called. */
  start(): () => void {
    const stop = new AbortController();
    const { auditor } = this;
    const chores: Record<Chore, () => Promise<unknown> | undefined> = {
      // Another tab may have changed it.
      storage: () => Promise.all([this.outbox.reload(), this.history.reload()]),
      history: () => this.#catchUp(stop.signal),
      balances: () => this.balances.refresh(),
      audit: () => auditor && this.history.audit(auditor),
    };
    for (const [chore, work] of Object.entries(chores)) {
      void this.#repeat(chore as Chore, work, stop.signal);
    }
    return () => stop.abort();
  }

  /** Signs a new request, and returns once it is stored. Until then, `signal` takes it back. */
  async send(method: Method, args: Values, signal: AbortSignal): Promise<void> {
    const request = await this.client.sign(this.key, method.name, args, { signal });
    signal.throwIfAborted();
    await this.outbox.add(request);
  }

  async #catchUp(signal: AbortSignal): Promise<void> {
    for (let hasMore = this.client.keepsHistory; hasMore; ) {
      const page = await this.history.fetch(this.key, signal);
      await this.outbox.settle(page.requests);
      if (page.requests.length > 0) await this.#noteNew(page.requests);
      hasMore = page.hasMore && page.requests.length > 0;
    }
  }

  async #noteNew(replies: readonly Reply[]): Promise<void> {
    this.news.value = replies.at(-1);
    await this.balances.learnFrom(replies);
    await this.balances.refresh();
  }

  async #repeat(chore: Chore, work: () => unknown, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // A browser has few connections to a server, and hidden tabs would hold them all.
      const hasFailed = !document.hidden && !(await this.#try(chore, work));
      const pause = document.hidden ? PAUSE_MS.history : PAUSE_MS[chore];
      await new Promise((done) => setTimeout(done, hasFailed ? PAUSE_AFTER_FAILURE_MS : pause));
    }
  }

  async #try(chore: Chore, work: () => unknown): Promise<boolean> {
    let problem: unknown;
    try {
      await work();
    } catch (error) {
      problem = error;
    }
    this.problems.value = { ...this.problems.value, [chore]: problem };
    return problem === undefined;
  }
}
