// An account's requests, and those that notified it. Each is stored as its disclosure.

import { type Signal, signal } from "@preact/signals";
import {
  type Client,
  InvalidDisclosure,
  type Key,
  type Method,
  type Reply,
  type Standing,
  type Values,
} from "sumac-client";
import type { Auditor } from "./auditor.js";
import { DURABLY, newestLines, type Owner, type Storage, type StoredLine } from "./storage.js";
import { termsOf } from "./terms.js";

export const LINES_AT_A_TIME = 20;
/** The page does not respond while it checks so many. */
const FETCHED_AT_A_TIME = 50;
const WAIT_SECONDS = 20;

export interface Line extends StoredLine {
  /** None if it no longer holds, as after the service has gone back and changed its key. */
  readonly reply: Reply | undefined;
  readonly standing: Signal<Standing | undefined>;
}

function isFinal(standing: Standing | undefined): boolean {
  if (standing?.status === "rejected") return standing.audited;
  return standing?.status === "audited" || standing?.status === "contradicted";
}

export class History {
  /** The newest, first. */
  readonly lines = signal<readonly Line[]>([]);
  readonly hasOlder = signal(false);
  /** The service kept nothing up to this `seq` when it was first asked. */
  readonly keptAfter = signal(0n);
  #wanted = LINES_AT_A_TIME;
  #reloads = 0;

  constructor(
    private readonly client: Client,
    private readonly storage: Storage,
    private readonly owner: Owner,
  ) {}

  async add(replies: readonly Reply[]): Promise<void> {
    const change = this.storage.transaction(["lines", "accepted"], "readwrite", DURABLY);
    const put = (reply: Reply): Promise<unknown> =>
      change
        .objectStore("lines")
        .put(true, [this.owner, Number(reply.seq), reply.disclosureFile()]);
    const note = ({ seq, definition, args }: Reply): Promise<unknown> =>
      change.objectStore("accepted").put(seq, [this.owner, termsOf(definition, args)]);
    const own = replies.filter((reply) => reply.caller === this.owner[1] && !reply.rejected);
    await Promise.all([...replies.map(put), ...own.map(note), change.done]);
    await this.reload();
  }

  /** The `seq` of an accepted request of its own that asked the same. */
  earlier(method: Method, args: Values): Promise<bigint | undefined> {
    return this.storage.get("accepted", [this.owner, termsOf(method, args)]);
  }

  /** Has the next start read it all again, for lines that the service left out or has renumbered. */
  rewind(): Promise<void> {
    return this.storage.delete("marks", this.owner);
  }

  /** Waits a while for the service's next lines, and stores them. */
  async fetch(key: Key, signal: AbortSignal): Promise<{ requests: Reply[]; hasMore: boolean }> {
    const mark = (await this.storage.get("marks", this.owner)) ?? { through: 0n, keptAfter: 0n };
    this.keptAfter.value = mark.keptAfter;
    const asked = { after: mark.through, limit: FETCHED_AT_A_TIME, wait: WAIT_SECONDS, signal };
    const page = await this.client.history(key, asked);
    await this.add(page.requests);
    const keptAfter = page.keptAfter > mark.through ? page.keptAfter : mark.keptAfter;
    await this.storage.put("marks", { through: page.through, keptAfter }, this.owner);
    return page;
  }

  showOlder(): Promise<void> {
    this.#wanted += LINES_AT_A_TIME;
    return this.reload();
  }

  async reload(): Promise<void> {
    const turn = ++this.#reloads;
    const stored = await newestLines(this.storage, this.owner, this.#wanted + 1);
    const known = new Map(this.lines.value.map((line) => [line.file, line]));
    const open = (line: StoredLine): Line | Promise<Line> =>
      known.get(line.file) ?? this.#open(line);
    const lines = await Promise.all(stored.slice(0, this.#wanted).map(open));
    if (turn !== this.#reloads) return;
    this.lines.value = lines;
    this.hasOlder.value = stored.length > lines.length;
  }

  /** Holds the lines that are shown against the latest attestation. */
  async audit(auditor: Auditor): Promise<void> {
    const open = this.lines.value.flatMap(({ reply, standing }) =>
      reply && !isFinal(standing.value) ? [{ reply, standing }] : [],
    );
    if (open.length === 0) return;
    const check = await auditor();
    for (const { reply, standing } of open) standing.value = await check(reply);
  }

  async #open(line: StoredLine): Promise<Line> {
    const reply = await this.client.open(line.file).catch((error: unknown) => {
      if (error instanceof InvalidDisclosure) return undefined;
      throw error;
    });
    return { ...line, reply, standing: signal(undefined) };
  }
}
