import { ed25519 } from "@noble/curves/ed25519.js";
import { equalBytes } from "@noble/curves/utils.js";
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { addressOf } from "./address.js";
import { labelled } from "./bytes.js";
import { InputError } from "./errors.js";
import { formatFile, hexMember, parseFile } from "./files.js";
import { parseName } from "./names.js";

/** What signs for one name of a wallet. */
export class Key {
  readonly #seed: Uint8Array;
  /** The name, respelled. */
  readonly name: string;
  readonly address: string;
  /** @internal */
  readonly publicKey: Uint8Array;

  /** @internal */
  constructor(name: string, seed: Uint8Array) {
    this.#seed = seed;
    this.name = name;
    this.publicKey = ed25519.getPublicKey(seed);
    this.address = addressOf(this.publicKey);
  }

  /** @internal */
  sign(message: Uint8Array): Uint8Array {
    return ed25519.sign(message, this.#seed);
  }
}

/** One secret, from which each name gets a key. */
export class Wallet {
  readonly #secret: Uint8Array;

  private constructor(secret: Uint8Array) {
    this.#secret = secret;
  }

  static create(): Wallet {
    return new Wallet(randomBytes(32));
  }

  /** Reads the text of a wallet's file. */
  static parse(text: string): Wallet {
    const file = parseFile(text, "wallet");
    const [secret, check] = [hexMember(file.secret), hexMember(file.check)];
    if (secret?.length !== 32) {
      throw new InputError("the wallet is damaged: its secret is not 64 hexadecimal digits");
    }
    const wallet = new Wallet(secret);
    if (!check || !equalBytes(check, wallet.#check())) {
      throw new InputError("the wallet is damaged: its secret does not match its check");
    }
    return wallet;
  }

  /** The text of its file. Whoever reads that can sign for every name: store it with mode 0600. */
  toFile(): string {
    const [secret, check] = [this.#secret, this.#check()].map(bytesToHex);
    return formatFile("wallet", { secret, check });
  }

  /** Throws an `InputError` if `name` can be no name. */
  key(name: string): Key {
    const respelled = parseName(name);
    const seed = hmac(sha256, this.#secret, labelled("wallet-key", utf8ToBytes(respelled)));
    return new Key(respelled, seed);
  }

  address(name: string): string {
    return this.key(name).address;
  }

  #check(): Uint8Array {
    return hmac(sha256, this.#secret, labelled("wallet-check")).subarray(0, 4);
  }
}
