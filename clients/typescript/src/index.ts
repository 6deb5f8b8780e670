// A client of Sumac services, for browsers and Node. Start at `Client`; docs/api.md has the bytes.

export { parseAddress } from "./address.js";
export type { CheckOptions, FollowOptions, HistoryOptions, SignOptions } from "./client.js";
export { Client } from "./client.js";
export type { Backend } from "./commitments/index.js";
export type { RefusalKind } from "./errors.js";
export {
  BadAnswer,
  Forgotten,
  InputError,
  InvalidDisclosure,
  Refused,
  SumacError,
  Unreachable,
} from "./errors.js";
export { randomBlinding } from "./field.js";
export type { Abortable, ConnectOptions } from "./options.js";
export type { Answer, Page } from "./reads.js";
export type { Reply } from "./reply.js";
export type { Request, SavedRequest } from "./request.js";
export type { Member, Method, Schema, Type } from "./schema.js";
export type { Audit, Standing } from "./standing.js";
export type { Input, Inputs, Value, Values } from "./values.js";
export { checkValue } from "./values.js";
export type { Key } from "./wallet.js";
export { Wallet } from "./wallet.js";
export type { Window } from "./window.js";
