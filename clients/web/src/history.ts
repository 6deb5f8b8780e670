// An account's requests, and those that notified it. Each is stored as its disclosure.

import { type Signal, signal } from "@preact/signals";
import type { Client, Key, Reply, Standing } from "sumac-client";
import type { Auditor } from "./auditor.js";
import { DURABLY, type Owner, ownedBy, type Storage } from "./storage.js";

const LINES_AT_A_TIME = 20;
/** The page does not respond while it checks so many. */
const FETCHED_AT_A_TIME = 50;
const WAIT_SECONDS = 20;

export interface Line {
  readonly file: string;
  readonly reply: Reply;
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
    const change = this.storage.transaction("lines", "readwrite", DURABLY);
    const put = (reply: Reply): Promise<unknown> =>
      change.store.put(true, [this.owner, Number(reply.seq), reply.disclosureFile()]);
    await Promise.all([...replies.map(put), change.done]);
    await this.reload();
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
    const files = await this.#newest(this.#wanted + 1);
    const known = new Map(this.lines.value.map((line) => [line.file, line]));
    const open = async (file: string): Promise<Line> =>
      known.get(file) ?? { file, reply: await this.client.open(file), standing: signal(undefined) };
    const lines = await Promise.all(files.slice(0, this.#wanted).map(open));
    if (turn !== this.#reloads) return;
    this.lines.value = lines;
    this.hasOlder.value = files.length > lines.length;
  }

  /** Holds the lines that are shown against the latest attestation. */
  async audit(auditor: Auditor): Promise<void> {
    const open = this.lines.value.filter((line) => !isFinal(line.standing.value));
    if (open.length === 0) return;
    const check = await auditor();
    for (const line of open) line.standing.value = await check(line.reply);
  }

  async #newest(count: number): Promise<string[]> {
    const files: string[] = [];
    const { store } = this.storage.transaction("lines");
    let cursor = await store.openKeyCursor(ownedBy(this.owner), "prev");
    for (; cursor && files.length < count; cursor = await cursor.continue())
      files.push(cursor.key[2]);
    return files;
  }
}
