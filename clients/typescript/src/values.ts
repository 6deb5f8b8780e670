// "Values" in docs/api.md: from JavaScript's values to leaves, and back.

import { bytesToNumberBE, numberToBytesBE } from "@noble/curves/utils.js";
import { bytesToHex, concatBytes, isBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { decodeAddress, formatAddress } from "./address.js";
import { InputError } from "./errors.js";
import { P } from "./field.js";
import { isRecord } from "./files.js";
import { demand } from "./rules.js";
import type { Member, Type } from "./schema.js";

/** A value of some `Type`. The README says which is which. */
export type Value = boolean | bigint | string | Uint8Array | null | Value[] | Values;
export type Values = { [name: string]: Value };

/** A `Value`, but an integer may be a safe `number`, and an option may be left out. */
export type Input = Value | number | undefined | readonly Input[] | Inputs;
export type Inputs = { readonly [name: string]: Input };

const SCALAR_WIDTHS = { bool: 1, code: 48, address: 160, field: 254, blinding: 254 };
const LEAF_BYTES = 10;
const CODE = /^[0-9A-Za-z][0-9A-Za-z._-]{0,5}$/;
const PRINTABLE = /^[ -~]*$/;

/** The lengths of the leaves that so many bytes are cut into. */
function cuts(length: number): number[] {
  const whole = Math.ceil(length / LEAF_BYTES) - 1;
  return [length - whole * LEAF_BYTES, ...Array<number>(whole).fill(LEAF_BYTES)];
}

/** The width in bits of each leaf of a type. */
export function widths(type: Type): number[] {
  if (typeof type === "string") return [SCALAR_WIDTHS[type]];
  if ("uint" in type) return [type.uint];
  if ("int" in type) return [type.int];
  if ("bytes" in type) return cuts(type.bytes).map((length) => 8 * length);
  if ("text" in type) return widths({ bytes: type.text });
  if ("enum" in type) return [(type.enum.length - 1).toString(2).length];
  if ("option" in type) return [1, ...widths(type.option)];
  if ("struct" in type) return type.struct.flatMap((member) => widths(member.type));
  return Array<number[]>(type.array[1]).fill(widths(type.array[0])).flat();
}

export const zeros = (type: Type): bigint[] => widths(type).map(() => 0n);

/** `path` names the value in the message, which never shows the value itself. */
function want(holds: boolean, path: string, otherwise: string): asserts holds {
  if (!holds) throw new InputError(path === "" ? otherwise : `${path}: ${otherwise}`);
}

/** An integer from `least` to `most`, as the user gave it. */
export function integer(value: unknown, least: bigint, most: bigint, path: string): bigint {
  const isWhole = typeof value === "bigint" || Number.isSafeInteger(value);
  want(isWhole, path, "must be a whole number: a bigint, or a number below 2^53");
  const number = BigInt(value as bigint | number);
  want(number >= least, path, least === 0n ? "must not be negative" : `must be at least ${least}`);
  want(number <= most, path, `must be at most ${most}`);
  return number;
}

function padded(text: string, length: number): Uint8Array {
  return utf8ToBytes(text.padEnd(length, "\0"));
}

function encodeCode(value: unknown, path: string): bigint {
  want(typeof value === "string", path, "must be a string");
  if (/^0x[0-9a-fA-F]{12}$/.test(value)) return BigInt(value);
  const rule = "1 to 6 ASCII letters, digits and . - _, and start with a letter or a digit";
  want(CODE.test(value), path, `a code must have ${rule}`);
  return bytesToNumberBE(padded(value, 6));
}

function encodeScalar(type: Type & string, value: unknown, path: string): bigint {
  if (type === "bool") {
    want(typeof value === "boolean", path, "must be true or false");
    return BigInt(value);
  }
  if (type === "code") return encodeCode(value, path);
  if (type === "address") {
    want(typeof value === "string", path, "must be an address, as a string");
    const decoded = decodeAddress(value.trim());
    want(typeof decoded !== "string", path, String(decoded));
    return bytesToNumberBE(decoded);
  }
  return integer(value, 0n, P - 1n, path);
}

function encodeSigned(bits: number, value: unknown, path: string): bigint {
  const half = 1n << BigInt(bits - 1);
  return BigInt.asUintN(bits, integer(value, -half, half - 1n, path));
}

function encodeBytes(length: number, value: unknown, path: string): bigint[] {
  want(isBytes(value), path, "must be a Uint8Array");
  want(value.length === length, path, `must have ${length} bytes, and has ${value.length}`);
  let end = 0;
  return cuts(length).map((cut) => {
    end += cut;
    return bytesToNumberBE(value.subarray(end - cut, end));
  });
}

function encodeText(most: number, value: unknown, path: string): bigint[] {
  want(typeof value === "string", path, "must be a string");
  want(PRINTABLE.test(value), path, "must have only printable ASCII characters");
  want(value.length <= most, path, `must have at most ${most} characters, and has ${value.length}`);
  return encodeBytes(most, padded(value, most), path);
}

function encodeVariant(names: readonly string[], value: unknown, path: string): bigint {
  const position = names.indexOf(value as string);
  want(position >= 0, path, `must be one of ${names.join(", ")}`);
  return BigInt(position);
}

function encodeStruct(members: readonly Member[], value: unknown, path: string): bigint[] {
  const names = members.map((member) => member.name);
  const all = names.join(", ") || "none";
  want(isRecord(value), path, `must be an object, with the members: ${all}`);
  const stranger = Object.keys(value).find((name) => !names.includes(name));
  want(stranger === undefined, path, `${JSON.stringify(stranger)} is not among the names: ${all}`);
  return members.flatMap(({ name, type }) => {
    const member = Object.hasOwn(value, name) ? value[name] : undefined;
    return encode(type, member, path === "" ? name : `${path}.${name}`);
  });
}

function encodeArray(type: Type, length: number, value: unknown, path: string): bigint[] {
  want(Array.isArray(value) && value.length === length, path, `must be an array of ${length}`);
  // Unlike `flatMap`, spreading does not pass over holes.
  return [...value].flatMap((element, index) => encode(type, element, `${path}[${index}]`));
}

export function encode(type: Type, value: unknown, path = ""): bigint[] {
  if (typeof type !== "string" && "option" in type) {
    const isNone = value === null || value === undefined;
    return isNone ? zeros(type) : [1n, ...encode(type.option, value, path)];
  }
  want(value !== undefined, path, "is missing");
  if (typeof type === "string") return [encodeScalar(type, value, path)];
  if ("uint" in type) return [integer(value, 0n, (1n << BigInt(type.uint)) - 1n, path)];
  if ("int" in type) return [encodeSigned(type.int, value, path)];
  if ("bytes" in type) return encodeBytes(type.bytes, value, path);
  if ("text" in type) return encodeText(type.text, value, path);
  if ("enum" in type) return [encodeVariant(type.enum, value, path)];
  if ("struct" in type) return encodeStruct(type.struct, value, path);
  return encodeArray(...type.array, value, path);
}

/** Throws an `InputError` that says why `value` is not of `type`. */
export function checkValue(type: Type, value: Input): void {
  encode(type, value);
}

function unpadded(bytes: Uint8Array): string {
  return String.fromCharCode(...bytes).replace(/\0+$/, "");
}

/** Takes values from leaves that are known to fit their widths. */
class Decoder {
  readonly #leaves: bigint[];
  readonly #rule: string;

  constructor(leaves: readonly bigint[], rule: string) {
    this.#leaves = [...leaves];
    this.#rule = rule;
  }

  value(type: Type): Value {
    if (typeof type === "string") return this.#scalar(type);
    if ("uint" in type) return this.#leaf();
    if ("int" in type) return BigInt.asIntN(type.int, this.#leaf());
    if ("bytes" in type) return this.#bytes(type.bytes);
    if ("text" in type) return this.#text(type.text);
    if ("enum" in type) return this.#variant(type.enum);
    if ("option" in type) return this.#option(type.option);
    if ("array" in type) {
      return Array.from({ length: type.array[1] }, () => this.value(type.array[0]));
    }
    // Unlike an assignment, this makes a member of `__proto__` too.
    return Object.fromEntries(type.struct.map(({ name, type }) => [name, this.value(type)]));
  }

  #leaf(): bigint {
    return this.#leaves.shift() as bigint;
  }

  #scalar(type: Type & string): Value {
    if (type === "bool") return this.#leaf() === 1n;
    if (type === "address") return formatAddress(numberToBytesBE(this.#leaf(), 20));
    if (type !== "code") return this.#leaf();
    const bytes = this.#bytes(6);
    return CODE.test(unpadded(bytes)) ? unpadded(bytes) : `0x${bytesToHex(bytes)}`;
  }

  #bytes(length: number): Uint8Array {
    return concatBytes(...cuts(length).map((cut) => numberToBytesBE(this.#leaf(), cut)));
  }

  #text(length: number): string {
    const text = unpadded(this.#bytes(length));
    demand(PRINTABLE.test(text), this.#rule, "a text is not printable ASCII");
    return text;
  }

  #variant(names: readonly string[]): string {
    const name = names[Number(this.#leaf())];
    demand(name !== undefined, this.#rule, "an enum has no such variant");
    return name;
  }

  #option(type: Type): Value {
    if (this.#leaf() === 1n) return this.value(type);
    const isBlank = widths(type).every(() => this.#leaf() === 0n);
    demand(isBlank, this.#rule, "an option that is none has leaves other than zero");
    return null;
  }
}

/** The value of `leaves`. If they do not fit `type`, they break `rule`. */
export function decode(type: Type, leaves: readonly bigint[], rule: string): Value {
  const bits = widths(type);
  demand(leaves.length === bits.length, rule, "a value has too few leaves, or too many");
  const fit = leaves.every((leaf, index) => leaf < P && leaf >> BigInt(bits[index] ?? 0) === 0n);
  demand(fit, rule, "a leaf is too wide for its type");
  return new Decoder(leaves, rule).value(type);
}

export function decodeMembers(
  members: readonly Member[],
  leaves: readonly bigint[],
  rule: string,
): Values {
  return decode({ struct: members }, leaves, rule) as Values;
}
