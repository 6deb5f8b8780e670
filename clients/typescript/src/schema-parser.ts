// A schema comes from outside, so its form and its limits are checked before anything walks it (V6).

import { MAX_LEAVES } from "./field.js";
import { isRecord, type Members } from "./files.js";
import { demand, Violation } from "./rules.js";
import type { Member, Schema } from "./schema.js";
import { widths } from "./values.js";

const NAME = /^[0-9A-Za-z_-]{1,64}$/;
const SCALARS: readonly unknown[] = ["bool", "code", "address", "field", "blinding"];
const MAX_SCHEMA = 1 << 20;
const MAX_METHODS = 255;
const MAX_REASONS = 255;
const MAX_VARIANTS = 256;
const MAX_BITS = 128;
const MAX_BYTES = 240;
const MAX_DEPTH = 64;
/** The most leaves in a method's outputs, and in the parameters. */
const MAX_PUBLIC = 32;

function expect(holds: boolean, otherwise: string): asserts holds {
  demand(holds, "V6", `the schema ${otherwise}`);
}

function isCount(value: unknown, least: number, most: number): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= least && value <= most;
}

function record(value: unknown, names: readonly string[]): Members {
  const isKnown = isRecord(value) && Object.keys(value).every((name) => names.includes(name));
  demand(isKnown, "V1", "the schema has a form for which this client may be too old");
  return value;
}

function list(value: unknown, least: number, most: number, what: string): unknown[] {
  const fits = Array.isArray(value) && isCount(value.length, least, most);
  expect(fits, `must have a list of ${least} to ${most} ${what}`);
  return value;
}

function checkNames(names: readonly unknown[]): void {
  const areNames = names.every((name) => typeof name === "string" && NAME.test(name));
  expect(areNames, "has a name that is not 1 to 64 ASCII letters, digits, _ or -");
  expect(new Set(names).size === names.length, "has a name twice");
}

function memberParts(value: unknown, depth: number, known = ["name", "type"]): number {
  const members = list(value, 0, MAX_LEAVES, "members").map((member) => record(member, known));
  checkNames(members.map((member) => member.name));
  return members.reduce((sum, member) => sum + parts(member.type, depth + 1), 1);
}

function optionParts(inner: unknown, depth: number): number {
  const count = parts(inner, depth + 1);
  const isUnit = isRecord(inner) && "struct" in inner && count === 1;
  const isOption = isRecord(inner) && "option" in inner;
  expect(!isUnit && !isOption, "has an option of an option, or of nothing");
  return 1 + count;
}

function kindParts(kind: string | undefined, inner: unknown, depth: number): number {
  switch (kind) {
    case "uint":
    case "int":
      expect(isCount(inner, kind === "int" ? 2 : 1, MAX_BITS), "has an integer of a wrong width");
      return 1;
    case "bytes":
    case "text":
      expect(isCount(inner, 1, MAX_BYTES), "has bytes or a text of a wrong length");
      return widths({ bytes: inner }).length;
    case "enum":
      checkNames(list(inner, 1, MAX_VARIANTS, "variants"));
      return 1;
    case "option":
      return optionParts(inner, depth);
    case "struct":
      return memberParts(inner, depth);
    case "array": {
      const [element, length] = list(inner, 2, 2, "items for an array");
      expect(isCount(length, 0, MAX_LEAVES), "has an array of a wrong length");
      return 1 + length * parts(element, depth + 1);
    }
    default:
      throw new Violation("V1", "the schema has a type for which this client may be too old");
  }
}

/** Checks a type, and counts its parts: each leaf, struct and array is one. */
function parts(type: unknown, depth = 0): number {
  if (SCALARS.includes(type)) return 1;
  expect(depth <= MAX_DEPTH, `has a type that is more than ${MAX_DEPTH} deep`);
  const entries = isRecord(type) ? Object.entries(type) : [];
  const [kind, inner] = (entries.length === 1 && entries[0]) || [];
  const count = kindParts(kind, inner, depth);
  expect(count <= MAX_LEAVES, `has a value of more than ${MAX_LEAVES} parts`);
  return count;
}

function checkPublic(members: unknown, known: string[]): void {
  expect(memberParts(members, 0, known) <= MAX_LEAVES, "publishes a value of too many parts");
  const leaves = widths({ struct: members as Member[] }).length;
  expect(leaves <= MAX_PUBLIC, `has more than ${MAX_PUBLIC} leaves of outputs or parameters`);
}

function checkMethod(value: unknown): Members {
  const method = record(value, ["name", "doc", "args", "result", "reasons", "outputs", "timed"]);
  expect(typeof method.doc === "string", "has a method without a doc");
  expect(method.timed === undefined || method.timed === true, "has a timed that is not true");
  parts({ struct: method.args });
  parts(method.result);
  checkNames(list(method.reasons, 0, MAX_REASONS, "reasons"));
  checkPublic(method.outputs, ["name", "type", "role"]);
  const hasRoles = (method.outputs as Members[]).every(({ role }) => typeof role === "string");
  expect(hasRoles, "has an output without a role");
  return method;
}

function parseCanonical(bytes: Uint8Array): unknown {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    const json: unknown = JSON.parse(text);
    if (JSON.stringify(json) === text) return json;
  } catch {
    // The violation below says it.
  }
  throw new Violation("V1", "the schema is not JSON in its one spelling");
}

export function parseSchema(bytes: Uint8Array): Schema {
  demand(bytes.length <= MAX_SCHEMA, "V1", "the schema is too large");
  const known = ["name", "params", "methods", "tables", "layout"];
  const { name, params, methods } = record(parseCanonical(bytes), known);
  checkNames([name]);
  checkPublic(params, ["name", "type"]);
  checkNames(list(methods, 1, MAX_METHODS, "methods").map((method) => checkMethod(method).name));
  return { name, params, methods } as Schema;
}
