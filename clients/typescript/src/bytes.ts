import { bytesToNumberBE, equalBytes, numberToBytesBE } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { InputError } from "./errors.js";
import { demand } from "./rules.js";

export const u8 = (value: number): Uint8Array => numberToBytesBE(value, 1);
export const u32 = (value: number): Uint8Array => numberToBytesBE(value, 4);
export const u64 = (value: bigint): Uint8Array => numberToBytesBE(value, 8);

/** `parts`, behind the label `name`. */
export function labelled(name: string, ...parts: Uint8Array[]): Uint8Array {
  return concatBytes(utf8ToBytes(`sumac/v1/${name}\0`), ...parts);
}

export function hash(name: string, ...parts: Uint8Array[]): Uint8Array {
  return sha256(labelled(name, ...parts));
}

/** Reads an id or a key that the user gave. */
export function parseHex32(text: string, what: string): Uint8Array {
  const digits = typeof text === "string" ? text.trim() : "";
  if (!/^[0-9a-f]{64}$/i.test(digits)) {
    throw new InputError(`${what} must be 64 hexadecimal digits`);
  }
  return hexToBytes(digits);
}

/** Reads a layout from its start. All its failures are violations of V1. */
export class Reader {
  readonly #bytes: Uint8Array;
  readonly #what: string;
  #offset = 0;

  private constructor(bytes: Uint8Array, what: string) {
    this.#bytes = bytes;
    this.#what = what;
  }

  /** Decodes a copy of `bytes`, none of which may be left over. */
  static whole<T>(bytes: Uint8Array, what: string, read: (reader: Reader) => T): T {
    const reader = new Reader(new Uint8Array(bytes), what);
    const value = read(reader);
    reader.expect(reader.rest().length === 0, "has bytes left over");
    return value;
  }

  expect(holds: boolean, otherwise: string): void {
    demand(holds, "V1", `${this.#what} ${otherwise}`);
  }

  take(length: number): Uint8Array {
    this.expect(length <= this.#bytes.length - this.#offset, "is cut short");
    this.#offset += length;
    return this.#bytes.subarray(this.#offset - length, this.#offset);
  }

  rest(): Uint8Array {
    return this.take(this.#bytes.length - this.#offset);
  }

  u8(): number {
    return Number(bytesToNumberBE(this.take(1)));
  }

  u32(): number {
    return Number(bytesToNumberBE(this.take(4)));
  }

  u64(): bigint {
    return bytesToNumberBE(this.take(8));
  }

  flag(): boolean {
    const byte = this.u8();
    this.expect(byte <= 1, "has a flag that is neither 0 nor 1");
    return byte === 1;
  }

  /** A byte that names a version or a kind. */
  oneOf<const T extends number>(what: string, known: readonly T[]): T {
    const byte = this.u8() as T;
    this.expect(known.includes(byte), `has the ${what} ${byte}: this client may be too old for it`);
    return byte;
  }

  /** Takes the label `name` if that comes next. */
  label(name: string): boolean {
    const label = labelled(name);
    const next = this.#bytes.subarray(this.#offset, this.#offset + label.length);
    const found = equalBytes(next, label);
    if (found) this.take(label.length);
    return found;
  }

  list<T>(most: number, read: (reader: Reader) => T): T[] {
    const length = this.u32();
    this.expect(length <= most, `has a list of more than ${most} items`);
    return Array.from({ length }, () => read(this));
  }

  /** What `read` gives, with the bytes that it took. */
  spanned<T extends object>(read: (reader: Reader) => T): T & { bytes: Uint8Array } {
    const start = this.#offset;
    const value = read(this);
    return { ...value, bytes: this.#bytes.subarray(start, this.#offset) };
  }
}
