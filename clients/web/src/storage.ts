// All that the page keeps, in the browser's IndexedDB.

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { SavedRequest, Values } from "sumac-client";

/** A service's id and an address. */
export type Owner = [string, string];

/** A signed request that has no answer yet. */
export interface Unanswered {
  readonly owner: Owner;
  /** What it asks. An owner has one unanswered request at most that asks the same. */
  readonly terms: string;
  readonly id: string;
  readonly saved: SavedRequest;
  /** Until then, in milliseconds since 1970, the page sends it again unasked. */
  readonly resendUntil: number;
}

export interface StoredWallet {
  readonly file: string;
  /** Whether its owner has the file too. */
  readonly isSaved: boolean;
  /** Its accounts. The first is the one in use. */
  readonly names: readonly [string, ...string[]];
}

export interface Question {
  readonly method: string;
  readonly args: Values;
}

interface Stores extends DBSchema {
  wallet: { key: "wallet"; value: StoredWallet };
  /** What the user typed, where the host has no settings. */
  settings: { key: "typed"; value: unknown };
  /** By server, so that none is sent to another. */
  tokens: { key: string; value: string };
  outbox: { key: [Owner, string]; value: Unanswered };
  /** The key holds the whole disclosure, so a server that changes its story replaces nothing. */
  lines: { key: [Owner, number, string]; value: true };
  /** The latest `seq` at which an owner's own request with these terms was accepted. */
  accepted: { key: [Owner, string]; value: bigint };
  /** How far each history has been read. */
  marks: { key: Owner; value: { readonly through: bigint; readonly keptAfter: bigint } };
  watched: { key: Owner; value: readonly Question[] };
  /** When each request's disclosure was first confirmed, in milliseconds since 1970. */
  confirmed: { key: string; value: number };
}

export type Storage = IDBPDatabase<Stores>;

/** For what must be on the disk before the next step. */
export const DURABLY: IDBTransactionOptions = { durability: "strict" };

/** Those that go when the wallet does. */
export const WALLET_STORES = [
  "wallet",
  "tokens",
  "outbox",
  "lines",
  "accepted",
  "marks",
  "watched",
] as const;

const VERSION = 1;

export function openStorage(): Promise<Storage> {
  const upgrade = (storage: Storage): void => {
    for (const name of [...WALLET_STORES, "settings", "confirmed"] as const)
      storage.createObjectStore(name);
  };
  return openDB<Stores>("sumac", VERSION, { upgrade });
}

/** Every key that starts with `owner`. An array sorts after any number or string. */
export function ownedBy(owner: Owner): IDBKeyRange {
  return IDBKeyRange.bound([owner], [owner, []]);
}

export interface StoredLine {
  readonly seq: number;
  readonly file: string;
}

export async function newestLines(
  storage: Storage,
  owner: Owner,
  count: number,
): Promise<StoredLine[]> {
  const lines: StoredLine[] = [];
  let cursor = await storage.transaction("lines").store.openKeyCursor(ownedBy(owner), "prev");
  for (; cursor && lines.length < count; cursor = await cursor.continue()) {
    lines.push({ seq: cursor.key[1], file: cursor.key[2] });
  }
  return lines;
}
