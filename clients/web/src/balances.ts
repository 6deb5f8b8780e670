// The queries that an account keeps asking. A schema does not say what a balance is, so these are
// the service's queries: those without arguments, those of each code in the history, and the user's.

import { signal } from "@preact/signals";
import {
  type Answer,
  type Client,
  InputError,
  type Key,
  type Method,
  type Reply,
} from "sumac-client";
import type { Owner, Question, Storage } from "./storage.js";
import { termsOf } from "./terms.js";

/** Anyone can put a code in a history, by paying in it. */
const MAX_FOUND = 20;
const MAX_WATCHED = 50;

export interface Balance extends Question {
  readonly terms: string;
  readonly definition: Method;
  readonly answer: Answer;
}

function codesIn({ definition, args }: Reply): string[] {
  const codes = definition.args.filter(({ type }) => type === "code");
  return codes.map(({ name }) => args[name] as string);
}

export class Balances {
  readonly rows = signal<readonly Balance[]>([]);
  #refreshes = 0;

  constructor(
    private readonly client: Client,
    private readonly storage: Storage,
    private readonly owner: Owner,
    private readonly key: Key,
  ) {}

  get queries(): Method[] {
    return this.client.schema.methods.filter(({ name }) => this.client.queries.includes(name));
  }

  async watch(question: Question): Promise<void> {
    if (!(await this.#add([question], MAX_WATCHED))) {
      throw new InputError(`the page shows ${MAX_WATCHED} balances at most. Hide one first`);
    }
    await this.refresh();
  }

  async hide({ terms }: Balance): Promise<void> {
    await this.#edit((watched) => watched.filter((other) => this.#terms(other) !== terms));
    await this.refresh();
  }

  /** Watches the codes that accepted requests name. */
  async learnFrom(replies: readonly Reply[]): Promise<void> {
    const codes = replies.filter((reply) => reply.rejected === undefined).flatMap(codesIn);
    const questions = this.queries.flatMap(({ name: method, args: [only, ...more] }) =>
      only?.type === "code" && more.length === 0
        ? codes.map((code) => ({ method, args: { [only.name]: code } }))
        : [],
    );
    await this.#add(questions, MAX_FOUND);
  }

  async refresh(): Promise<void> {
    const turn = ++this.#refreshes;
    const bare = this.queries.filter(({ args }) => args.length === 0);
    const watched = (await this.storage.get("watched", this.owner)) ?? [];
    const rows: Balance[] = [];
    for (const { method, args } of [
      ...bare.map(({ name }) => ({ method: name, args: {} })),
      ...watched,
    ]) {
      const definition = this.#query(method);
      if (!definition) continue;
      const answer = await this.client.query(this.key, method, args);
      rows.push({ method, args, terms: termsOf(definition, args), definition, answer });
    }
    if (turn === this.#refreshes) this.rows.value = rows;
  }

  /** An upgrade may have dropped it. */
  #query(method: string): Method | undefined {
    return this.queries.find(({ name }) => name === method);
  }

  #terms({ method, args }: Question): string {
    const definition = this.#query(method);
    return definition ? termsOf(definition, args) : method;
  }

  /** Returns whether there was room for all. */
  async #add(questions: readonly Question[], most: number): Promise<boolean> {
    let hasRoom = true;
    await this.#edit((watched) => {
      const all = new Map([...watched, ...questions].map((each) => [this.#terms(each), each]));
      const room = Math.max(most, watched.length);
      hasRoom = all.size <= room;
      return [...all.values()].slice(0, room);
    });
    return hasRoom;
  }

  async #edit(edit: (watched: readonly Question[]) => Question[]): Promise<void> {
    const change = this.storage.transaction("watched", "readwrite");
    await change.store.put(edit((await change.store.get(this.owner)) ?? []), this.owner);
    await change.done;
  }
}
