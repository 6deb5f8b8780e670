import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inspect } from "node:util";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { P } from "#src/field.js";
import { checkValue, type Input, parseAddress, type Type, Wallet } from "#src/index.js";
import { parseSchema } from "#src/schema-parser.js";
import { decode, encode } from "#src/values.js";
import { ann, SCHEMA } from "./operator.js";

test("a value that does not fit is refused with its place and the cause", () => {
  const pair: Type = { struct: [{ name: "fees", type: { array: [{ uint: 8 }, 2] } }] };
  const wrong: [Type, Input, RegExp][] = [
    ["bool", 1, /true or false/],
    [{ uint: 8 }, 256, /at most 255/],
    [{ uint: 8 }, -1n, /not be negative/],
    [{ uint: 8 }, "1", /whole number/],
    [{ uint: 64 }, 1.5, /whole number/],
    [{ uint: 64 }, 2 ** 53, /below 2\^53/],
    [{ int: 8 }, -129, /at least -128/],
    [{ int: 8 }, 128, /at most 127/],
    ["field", P, /at most/],
    ["blinding", undefined, /is missing/],
    ["code", "US D", /a code must have/],
    ["code", "", /a code must have/],
    ["address", "bob", /starts with sumac1/],
    [{ bytes: 2 }, new Uint8Array(3), /must have 2 bytes, and has 3/],
    [{ text: 2 }, "abc", /at most 2 characters/],
    [{ text: 2 }, "a\n", /printable ASCII/],
    [{ enum: ["Buy", "Sell"] }, "buy", /one of Buy, Sell/],
    [pair, { fees: [1, 256] }, /^fees\[1\]: must be at most 255/],
    [pair, { fees: Array(2) }, /^fees\[0\]: is missing/],
    [pair, { fees: [1] }, /array of 2/],
    [pair, [1, 2], /must be an object/],
  ];
  for (const [type, value, message] of wrong) {
    assert.throws(() => checkValue(type, value), { name: "InputError", message });
  }
});

test("members may have the names of an object's own machinery", () => {
  const struct = ["__proto__", "constructor"].map((name) => ({ name, type: { option: "bool" } }));
  const type = { struct } as Type;
  assert.deepEqual(encode(type, {}), [0n, 0n, 0n, 0n]);
  const value = decode(type, [1n, 1n, 0n, 0n], "V55");
  assert.equal(JSON.stringify(value), '{"__proto__":true,"constructor":null}');
  assert.deepEqual(encode(type, value), [1n, 1n, 0n, 0n]);
});

test("an address has one spelling, and a slip in it is named", () => {
  const { address } = ann;
  assert.equal(parseAddress(` ${address.toUpperCase()}\n`), address);
  const slip = address.slice(0, -1) + (address.endsWith("q") ? "p" : "q");
  assert.throws(() => parseAddress(slip), /checksum/);
  assert.throws(() => parseAddress(address.slice(0, -1)), /this has 43/);
  assert.throws(() => parseAddress(`S${address.slice(1)}`), /letter cases/);
});

test("a wallet comes back from its file as editors save it, and so does the first release's", () => {
  const wallet = Wallet.create();
  const saved = `\ufeff${wallet.toFile().replaceAll("\n", "\r\n")} `;
  assert.equal(Wallet.parse(saved).address("ann"), wallet.address("ann"));
  const path = new URL("../../../../apps/tests/release/0.1.0/wallet", import.meta.url);
  const old = readFileSync(path, "utf8");
  assert.deepEqual(JSON.parse(Wallet.parse(old).toFile()), JSON.parse(old));
});

test("a damaged wallet is refused with the cause, and no secret is ever shown", () => {
  const wallet = Wallet.create();
  const text = wallet.toFile();
  const { secret } = JSON.parse(text);
  const damaged: [string, string][] = [
    [text.replace(secret, `00${secret}`), "its secret is not 64 hexadecimal digits"],
    [text.replace(secret, "0".repeat(64)), "its secret does not match its check"],
    [text.replace(`"${secret}`, secret), "it is not JSON, or was not saved as UTF-8"],
    [Buffer.from(text, "utf16le").toString(), "it is not JSON, or was not saved as UTF-8"],
    [text.replace("sumac-wallet", "sumac-auditor-key"), "its format is sumac-auditor-key"],
  ];
  for (const [file, cause] of damaged) {
    assert.throws(() => Wallet.parse(file), new RegExp(`^InputError: [a-z ]+: ${cause}$`));
  }
  assert.equal(inspect(wallet, { showHidden: true }), "Wallet {}");
  assert.deepEqual(Object.keys(wallet.key("ann")), ["name", "address", "publicKey"]);
});

test("a schema beyond its limits is refused before anything walks it", () => {
  const parse = (change: object): unknown => {
    const methods = [{ ...SCHEMA.methods[0], ...change }];
    return parseSchema(utf8ToBytes(JSON.stringify({ ...SCHEMA, methods })));
  };
  const nested = (depth: number): Type => (depth ? { array: [nested(depth - 1), 1] } : "bool");
  const results = [
    ...[{ uint: 0 }, { uint: 129 }, { int: 1 }, { bytes: 241 }, { text: 0 }, { enum: [] }],
    ...[{ option: { option: "bool" } }, { option: { struct: [] } }, nested(99)],
    ...[{ array: ["bool", 512] }, { array: [{ array: [{ struct: [] }, 500] }, 500] }],
  ];
  const outputs = [{ name: "a", type: { array: ["bool", 33] }, role: "plain" }];
  const changes = [{ name: "a b" }, { reasons: ["A", "A"] }, { outputs }, { timed: false }];
  for (const change of [...changes, ...results.map((result) => ({ result }))]) {
    assert.throws(() => parse(change), { rule: "V6" });
  }
  for (const change of [{ result: "float" }, { payable: true }]) {
    assert.throws(() => parse(change), /may be too old/);
  }
  assert.throws(() => parseSchema(utf8ToBytes(JSON.stringify(SCHEMA, null, 1))), { rule: "V1" });
  assert.throws(() => parse({ doc: "a".repeat(1 << 20) }), /too large/);
  assert.ok(parse({ result: { array: ["bool", 511] } }) && parse({ result: nested(62) }));
});
