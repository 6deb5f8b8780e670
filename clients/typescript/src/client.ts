import { equalBytes } from "@noble/curves/utils.js";
import { bytesToHex, isBytes, randomBytes } from "@noble/hashes/utils.js";
import { type Attestation, parseAttestation } from "./attestation.js";
import { parseHex32, Reader } from "./bytes.js";
import { type Charter, latestRegime } from "./charter.js";
import { type Backend, commitToRequest } from "./commitments/index.js";
import { Connection, type Persistence } from "./connection.js";
import { badAnswer, Description } from "./description.js";
import { parseDisclosureFile } from "./disclosure.js";
import { InputError, Refused, Unreachable } from "./errors.js";
import { parseElement, randomBlinding } from "./field.js";
import { type Abortable, type ConnectOptions, settingsOf } from "./options.js";
import {
  type Answer,
  checkAnswer,
  historyOf,
  MAX_PAGE,
  MAX_WAIT_SECONDS,
  type Page,
  type Question,
  queryOf,
  signRead,
} from "./reads.js";
import { readReceipt } from "./receipt.js";
import { findMethod, type Release } from "./release.js";
import { Reply } from "./reply.js";
import { loadRequest, Request, type SavedRequest } from "./request.js";
import { Violation } from "./rules.js";
import type { Method, Schema } from "./schema.js";
import { signRequest } from "./signed-request.js";
import {
  brokenStanding,
  openAttested,
  openDisclosure,
  type Standing,
  standingOf,
} from "./standing.js";
import { encode, type Inputs, integer } from "./values.js";
import { Key } from "./wallet.js";
import { secondsNow, type Window, windowFor } from "./window.js";

/** Half of what a server allows, so that the two clocks may differ either way. */
const READ_SECONDS = 300n;
/** How often a read is signed anew under a fresh challenge. */
const MAX_STALE = 3;
/** Keeps `follow` from spinning on a server that does not wait. */
const FOLLOW_PAUSE_MS = 250;

export interface SignOptions extends Abortable {
  /** Only for a method that reads the time. */
  readonly window?: Window | undefined;
}

export interface FollowOptions extends Abortable {
  /** Only requests after this `seq`; 0. */
  readonly after?: bigint | number | undefined;
}

export interface HistoryOptions extends FollowOptions {
  /** The most requests in the page; 1,000, and no more. */
  readonly limit?: number | undefined;
  /** How many seconds to wait for a request if there is none; 0, at most 30. */
  readonly wait?: number | undefined;
}

export interface CheckOptions extends Abortable {
  /** The bytes of an attestation's file. */
  readonly attestation: Uint8Array;
  /** The public key of the auditor whom you trust, in hexadecimal. */
  readonly auditor: string;
}

function checkKey(key: Key): void {
  if (!(key instanceof Key))
    throw new InputError("the caller must be a key, from wallet.key(name)");
}

function parseSeq(after: bigint | number): bigint {
  return integer(after, 0n, (1n << 64n) - 1n, "after");
}

/** Talks to one service, and checks all that it answers. */
export class Client {
  readonly #connection: Connection;
  readonly #description: Description;
  readonly #lifetime: bigint;
  /** The last attestation that held. A history is checked against one, line by line. */
  #attested: { bytes: Uint8Array; attestation: Attestation } | undefined;

  private constructor(connection: Connection, description: Description, lifetime: bigint) {
    this.#connection = connection;
    this.#description = description;
    this.#lifetime = lifetime;
  }

  /** Checks that the server runs `options.service`. It fails at once if nothing listens there. */
  static async connect(options: ConnectOptions): Promise<Client> {
    const settings = settingsOf(options);
    const connection = new Connection(settings);
    try {
      const once = { signal: options.signal, patienceMs: 0 };
      const description = await Description.fetch(connection, settings.service, once);
      return new Client(connection, description, settings.lifetime);
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /** The service's id, in hexadecimal. */
  get service(): string {
    return bytesToHex(this.#description.charter.service);
  }

  /** The program, as of the latest upgrade that this client has seen. */
  get schema(): Schema {
    return this.#release.schema;
  }

  get backend(): Backend {
    return this.#release.backend;
  }

  /** The methods that `query` runs, by the server's word. */
  get queries(): readonly string[] {
    return this.#description.queries;
  }

  get keepsHistory(): boolean {
    return this.#description.keepsHistory;
  }

  /** Signs a new request, and sends nothing of it. */
  async sign(
    key: Key,
    method: string,
    args: Inputs = {},
    { window, signal }: SignOptions = {},
  ): Promise<Request> {
    checkKey(key);
    if (this.#description.isOld) await this.#description.refresh({ signal });
    const definition = await this.#method(method, { signal });
    const [leaves, blinding] = [encode({ struct: definition.args }, args), randomBlinding()];
    const { charter, nextSeq } = this.#description;
    const signed = signRequest(charter.service, key, {
      method,
      commitment: commitToRequest(this.#release, definition, blinding, leaves),
      expiry: nextSeq + this.#lifetime - 1n,
      window: windowFor(definition, window),
    });
    return new Request(charter, { signed, blinding, leaves });
  }

  /** Checks a saved request, or its JSON text. It counts as one whose answer was lost. */
  load(saved: SavedRequest | string): Request {
    return loadRequest(this.#description.charter, saved);
  }

  /** Sends a request until it has a reply. Submitting the same one again is always safe. */
  async submit(request: Request, { signal }: Abortable = {}): Promise<Reply> {
    if (!(request instanceof Request) || request.service !== this.service) {
      throw new InputError("submit takes a request that is signed or loaded for this service");
    }
    const answer = await this.#connection
      .call((rpc, options) => rpc.submit(request.message, options), { signal, request })
      .catch((error: unknown) => {
        this.#description.markOld();
        throw error;
      });
    const open = (charter: Charter): Reply =>
      new Reply(charter, {
        ...request.submission,
        response: { status: answer.status, result: answer.result.map(parseElement) },
        receipt: Reader.whole(answer.receipt, "the receipt", readReceipt),
      });
    const reply = await this.#believe(open, { signal });
    request.isAnswered = true;
    this.#description.saw(reply.seq);
    return reply;
  }

  /** Signs and submits. Calling again makes a new request, which may run beside the first. */
  async call(key: Key, method: string, args?: Inputs, options?: SignOptions): Promise<Reply> {
    return this.submit(await this.sign(key, method, args, options), options);
  }

  /** What a method would answer now, with no `seq` and no proof. */
  async query(
    key: Key,
    method: string,
    args: Inputs = {},
    { signal }: Abortable = {},
  ): Promise<Answer> {
    const definition = await this.#method(method, { signal });
    return this.#read(key, queryOf(method, encode({ struct: definition.args }, args)), { signal });
  }

  /** A page of the key's own requests, and of the accepted ones that notified it. */
  async history(key: Key, options: HistoryOptions = {}): Promise<Page> {
    const limit = Number(integer(options.limit ?? MAX_PAGE, 1n, BigInt(MAX_PAGE), "limit"));
    const wait = Number(integer(options.wait ?? 0, 0n, BigInt(MAX_WAIT_SECONDS), "wait"));
    const question = historyOf(parseSeq(options.after ?? 0n), limit, wait);
    return this.#read(key, question, { signal: options.signal });
  }

  /** All of the history that is kept, and then each new request. It waits out a lost server. */
  async *follow(key: Key, { after = 0n, signal }: FollowOptions = {}): AsyncIterable<Reply> {
    for (let through = parseSeq(after); ; ) {
      const question = historyOf(through, MAX_PAGE, MAX_WAIT_SECONDS);
      const page = await this.#read(key, question, { signal, patienceMs: Infinity });
      yield* page.requests;
      through = page.through;
      if (page.requests.length === 0) await this.#connection.pause(FOLLOW_PAUSE_MS, { signal });
    }
  }

  /**
   * Reads the text of a disclosure's file, and throws an `InvalidDisclosure` unless its caller and
   * the operator signed it. Only `check` says whether it is audited.
   */
  async open(file: string, { signal }: Abortable = {}): Promise<Reply> {
    const disclosure = parseDisclosureFile(file);
    return this.#description.checking((charter) => openDisclosure(charter, disclosure), { signal });
  }

  /**
   * Holds a reply, or the text of a disclosure's file, against an auditor's attestation. The server
   * learns which `seq` is checked. A file that is no disclosure at all is an `InputError`.
   */
  async check(disclosure: Reply | string, options: CheckOptions): Promise<Standing> {
    const { signal } = options;
    try {
      const shown = disclosure instanceof Reply ? disclosure : parseDisclosureFile(disclosure);
      const attestation = this.#attestation(options);
      const open = (charter: Charter): Reply => openAttested(charter, attestation, shown);
      const reply = await this.#description.checking(open, { signal });
      const prove = () => this.#prove(reply.seq, attestation.epochs, { signal });
      return await standingOf(reply, attestation, prove);
    } catch (error) {
      return brokenStanding(error);
    }
  }

  /** Drops the connection. Calls that are under way, and later ones, throw `Unreachable`. */
  close(): void {
    this.#connection.close();
  }

  get #release(): Release {
    return latestRegime(this.#description.charter).release;
  }

  async #method(name: string, persistence: Persistence): Promise<Method> {
    if (!findMethod(this.#release, name)) await this.#description.refresh(persistence);
    const method = findMethod(this.#release, name);
    if (method) return method;
    const names = this.schema.methods.map((method) => method.name).join(", ");
    throw new InputError(`${this.schema.name} has no method ${name}. It has ${names}`);
  }

  /** Checks an answer. Whatever goes wrong now, it must not look as if a request had not run. */
  async #believe<T>(check: (charter: Charter) => T, persistence: Persistence): Promise<T> {
    try {
      return await this.#description.checking(check, persistence);
    } catch (error) {
      if (error instanceof Refused) {
        throw new Unreachable(`the answer cannot be checked: ${error.message}`, error.kind);
      }
      throw error instanceof Violation ? badAnswer(error) : error;
    }
  }

  async #read<T>(key: Key, question: Question<T>, persistence: Persistence): Promise<T> {
    checkKey(key);
    for (let stale = 0; ; stale++) {
      try {
        return await this.#readUnderChallenge(key, question, persistence);
      } catch (error) {
        if (!(error instanceof Refused && error.kind === "stale") || stale === MAX_STALE)
          throw error;
        await this.#description.refresh(persistence);
      }
    }
  }

  async #readUnderChallenge<T>(
    key: Key,
    question: Question<T>,
    persistence: Persistence,
  ): Promise<T> {
    const { read, reply } = await this.#connection.call(
      // A read is answered once, so each sending signs a new one.
      async (rpc, options) => {
        const { charter, challenge } = this.#description;
        const fresh = { challenge, nonce: randomBytes(32), expiry: secondsNow() + READ_SECONDS };
        const read = signRead(charter.service, key, question, fresh);
        const send = question.kind === "query" ? rpc.query : rpc.readHistory;
        return { read, reply: await send({ signed: read.bytes }, options) };
      },
      { ...persistence, waitMs: 1000 * question.wait },
    );
    const check = (charter: Charter): T => checkAnswer(charter, question, read, reply.signed);
    return this.#believe(check, persistence);
  }

  #attestation({ attestation: bytes, auditor }: CheckOptions): Attestation {
    const key = parseHex32(auditor, "the auditor's key");
    if (!isBytes(bytes)) throw new InputError("the attestation must be a Uint8Array");
    const last = this.#attested;
    if (last && equalBytes(last.bytes, bytes) && equalBytes(last.attestation.auditor, key)) {
      return last.attestation;
    }
    const attestation = parseAttestation(bytes, key, this.#description.charter.service);
    this.#attested = { bytes: new Uint8Array(bytes), attestation };
    return attestation;
  }

  async #prove(seq: bigint, epochs: bigint, options: Abortable): Promise<Uint8Array | undefined> {
    try {
      const asked = { seq, epochs };
      return (await this.#connection.call((rpc, how) => rpc.proveInclusion(asked, how), options))
        .proof;
    } catch (error) {
      if (error instanceof Refused && error.kind === "out-of-range") return undefined;
      throw error;
    }
  }
}
