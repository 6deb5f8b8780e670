// From what a user types into a method's form to its arguments.

import { hexToBytes } from "@noble/hashes/utils.js";
import {
  checkValue,
  InputError,
  type Member,
  parseAddress,
  randomBlinding,
  type Type,
  type Value,
  type Values,
} from "sumac-client";

/** A type that takes one control. */
export type Scalar = Exclude<Type, { option: Type } | { struct: unknown } | { array: unknown }>;

/** The text in the control at each path. A box that is not ticked has none. */
export type Entries = (path: string) => string | undefined;

export interface Reading {
  /** Unless there are problems. */
  readonly args: Values | undefined;
  /** By path. */
  readonly problems: ReadonlyMap<string, string>;
}

/** Thousands that nobody writes decimals like. */
const GROUPED = /^\d{1,3}(?:(?:[\s'’]\d{3})+|(?:,\d{2,3})+,\d{3}|(?:\.\d{3}){2,})$/;
/** What a paste brings along unseen. */
const INVISIBLE = /\p{Cf}/gu;

/** Paths are made of positions: a control's name would otherwise hide a member of its form. */
export function childPath(path: string, index: number): string {
  return `${path}.${index}`;
}

/** The members of a struct, or the elements of an array as such. */
export function partsOf(type: Exclude<Type, Scalar | { option: Type }>): readonly Member[] {
  if ("struct" in type) return type.struct;
  const [element, length] = type.array;
  return Array.from({ length }, (_, index) => ({ name: `${index}`, type: element }));
}

export function isScalar(type: Type): type is Scalar {
  return typeof type === "string" || !("option" in type || "struct" in type || "array" in type);
}

function wholeNumber(text: string): bigint {
  const digits = text.replace(/^[-−]/, "");
  if (/^\d+$/.test(digits) || GROUPED.test(digits)) {
    return BigInt(digits.replace(/\D/g, "")) * (digits === text ? 1n : -1n);
  }
  if (/^\d{1,3}[.,]\d{3}$/.test(digits)) {
    throw new InputError("this could mean thousands or decimals. Write the digits alone");
  }
  if (/^[\d\s',.]*[.,]\d*$/.test(digits)) {
    throw new InputError("there are no decimals here. Count in the smallest unit, such as cents");
  }
  throw new InputError("write a whole number, in digits");
}

function bytes(text: string): Uint8Array {
  const digits = text.replace(/^0x/i, "").replace(/\s/g, "");
  if (!/^(?:[0-9a-f]{2})*$/i.test(digits)) {
    throw new InputError("write two hexadecimal digits for each byte");
  }
  return hexToBytes(digits);
}

function parse(type: Scalar, text: string): Value {
  if (typeof type !== "string" && "text" in type) return text;
  if (text === "" && type === "blinding") return randomBlinding();
  if (text === "") throw new InputError("this is missing");
  if (type === "address") return parseAddress(text);
  if (type === "field" || type === "blinding") {
    return /^0x[0-9a-f]{64}$/i.test(text) ? BigInt(text) : wholeNumber(text);
  }
  if (typeof type === "string" || "enum" in type) return text;
  return "bytes" in type ? bytes(text) : wholeNumber(text);
}

function readScalar(type: Scalar, typed: string | undefined): Value {
  if (type === "bool") return typed !== undefined;
  const value = parse(type, (typed ?? "").replace(INVISIBLE, "").trim());
  checkValue(type, value);
  return value;
}

export function readArguments(members: readonly Member[], entries: Entries): Reading {
  const problems = new Map<string, string>();
  const read = (type: Type, path: string): Value => {
    if (isScalar(type)) {
      try {
        return readScalar(type, entries(path));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        problems.set(path, error.message);
        return null;
      }
    }
    if ("option" in type) {
      return entries(path) === undefined ? null : read(type.option, childPath(path, 0));
    }
    const parts = partsOf(type).map(
      ({ name, type }, at) => [name, read(type, childPath(path, at))] as const,
    );
    return "struct" in type ? Object.fromEntries(parts) : parts.map(([, value]) => value);
  };
  const args = read({ struct: members }, "") as Values;
  return { args: problems.size === 0 ? args : undefined, problems };
}
