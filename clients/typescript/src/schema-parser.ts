import { isRecord } from "./files.js";
import { demand, Violation } from "./rules.js";
import type { Schema } from "./schema.js";

export function parseSchema(bytes: Uint8Array): Schema {
  return JSON.parse(new TextDecoder().decode(bytes));
}
