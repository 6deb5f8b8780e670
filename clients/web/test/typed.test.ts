import assert from "node:assert/strict";
import { test } from "node:test";
import { type Type, Wallet } from "sumac-client";
import { readArguments } from "../src/typed.js";

function read(type: Type, typed: string | Record<string, string>) {
  const entries = typeof typed === "string" ? { ".0": typed } : typed;
  const { args, problems } = readArguments([{ name: "x", type }], (path) => entries[path]);
  return args ? args.x : Object.fromEntries(problems);
}

const problem = (type: Type, typed: string) => (read(type, typed) as { ".0": string })[".0"];

test("a number is read however its thousands are set off", () => {
  for (const typed of [
    "1234567",
    " 1 234 567 ",
    "1\u202f234\u202f567",
    "1,234,567",
    "1.234.567",
    "1'234'567",
    "12,34,567",
    "\u200e1234567",
  ]) {
    assert.equal(read({ uint: 64 }, typed), 1234567n, typed);
  }
  assert.equal(read({ int: 8 }, "−128"), -128n);
  assert.equal(read({ uint: 128 }, `${2n ** 128n - 1n}`), 2n ** 128n - 1n);
});

test("a number that could mean two things, or does not fit, is refused with the cause", () => {
  for (const [typed, cause] of [
    ["1,234", /thousands or decimals/],
    ["1.234", /thousands or decimals/],
    ["12.50", /no decimals/],
    ["12.00", /no decimals/],
    ["1,234.567", /no decimals/],
    ["1e3", /whole number/],
    ["0x10", /whole number/],
    ["12 50", /whole number/],
    ["$5", /whole number/],
    ["-5", /negative/],
    ["4294967296", /at most 4294967295/],
    [" ", /missing/],
  ] as const) {
    assert.match(problem({ uint: 32 }, typed), cause, typed);
  }
});

test("an address is taken as pasted, and a name or a slip never is", () => {
  const address = Wallet.create().address("ann");
  assert.equal(read("address", ` \u202a${address.toUpperCase()}\u202c\n`), address);
  assert.match(problem("address", "ann"), /sumac1/);
  assert.match(
    problem("address", address.slice(0, -1) + (address.endsWith("q") ? "p" : "q")),
    /slip/,
  );
});

test("nested types are read part by part, and each problem stays at its place", () => {
  const type: Type = {
    struct: [
      { name: "__proto__", type: { array: [{ option: { bytes: 2 } }, 2] } },
      { name: "side", type: { enum: ["Buy", "Sell"] } },
      { name: "rests", type: "bool" },
    ],
  };
  const typed = { ".0.0.1": "on", ".0.0.1.0": "0xBE ef", ".0.1": "Sell" };
  assert.deepEqual(Object.entries(read(type, typed) as object), [
    ["__proto__", [null, Uint8Array.of(0xbe, 0xef)]],
    ["side", "Sell"],
    ["rests", false],
  ]);
  const wrong = read(type, { ...typed, ".0.0.1.0": "bee", ".0.1": "" });
  assert.deepEqual(Object.keys(wrong as object), [".0.0.1.0", ".0.1"]);
});

test("a blinding that is left empty is drawn anew each time", () => {
  assert.notEqual(read("blinding", ""), read("blinding", ""));
  assert.equal(read("blinding", `0x${"0".repeat(62)}2a`), 42n);
});
