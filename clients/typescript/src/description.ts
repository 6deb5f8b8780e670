import { amended, type Charter, parseGenesis } from "./charter.js";
import type { Connection, Persistence } from "./connection.js";
import { BadAnswer, InvalidDisclosure } from "./errors.js";
import type { DescribeReply } from "./generated/sumac/v1/service_pb.js";
import { blaming, demand, Violation } from "./rules.js";

/** No service runs more requests. */
const MAX_SEQ = 1n << 40n;
/** An older `nextSeq` could make a request expire before its time. */
const MAX_AGE_MS = 10_000;

export function badAnswer({ message, rule }: Violation): BadAnswer {
  return new BadAnswer(`${message} (${rule})`);
}

function describe(connection: Connection, persistence: Persistence): Promise<DescribeReply> {
  return connection.call((rpc, options) => rpc.describe({ brief: true }, options), persistence);
}

/** What is known of a service. All but the charter is the server's unsigned word. */
export class Description {
  readonly #connection: Connection;
  #takenAt = 0;
  charter: Charter;
  nextSeq = 1n;
  challenge: Uint8Array = new Uint8Array();
  queries: readonly string[] = [];
  keepsHistory = false;

  private constructor(connection: Connection, charter: Charter) {
    this.#connection = connection;
    this.charter = charter;
  }

  static async fetch(
    connection: Connection,
    service: Uint8Array,
    persistence: Persistence,
  ): Promise<Description> {
    const reply = await describe(connection, persistence);
    const charter = blaming(badAnswer, () => parseGenesis(service, reply.genesis));
    const description = new Description(connection, charter);
    blaming(badAnswer, () => description.#take(reply));
    return description;
  }

  /** By the wall clock, which goes on while a laptop sleeps. */
  get isOld(): boolean {
    return Math.abs(Date.now() - this.#takenAt) > MAX_AGE_MS;
  }

  markOld(): void {
    this.#takenAt = 0;
  }

  /** Notes that the request at `seq` has run. */
  saw(seq: bigint): void {
    if (seq >= this.nextSeq && seq < MAX_SEQ) this.nextSeq = seq + 1n;
  }

  async refresh(persistence: Persistence): Promise<void> {
    const reply = await describe(this.#connection, persistence);
    blaming(badAnswer, () => {
      parseGenesis(this.charter.service, reply.genesis);
      this.#take(reply);
    });
  }

  /** Runs `check`. If that fails it asks once whether the governor has acted, and runs it again. */
  async checking<T>(check: (charter: Charter) => T, persistence: Persistence): Promise<T> {
    const { charter } = this;
    try {
      return check(charter);
    } catch (error) {
      if (!(error instanceof Violation || error instanceof InvalidDisclosure)) throw error;
      await this.refresh(persistence);
      if (this.charter === charter) throw error;
      return check(this.charter);
    }
  }

  #take(reply: DescribeReply): void {
    demand(reply.nextSeq >= 1n && reply.nextSeq <= MAX_SEQ, "V1", "the next seq is out of bounds");
    this.charter = amended(this.charter, reply.amendments);
    this.nextSeq = reply.nextSeq;
    this.challenge = reply.challenge;
    this.queries = reply.queries;
    this.keepsHistory = reply.keepsHistory;
    this.#takenAt = Date.now();
  }
}
