import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { Code } from "@connectrpc/connect";
import { bytesToHex, concatBytes } from "@noble/hashes/utils.js";
import { Client, type ConnectOptions, type InvalidDisclosure } from "#src/index.js";
import {
  ann,
  connected,
  keyOf,
  Operator,
  pageOf,
  releaseOf,
  SCHEMA,
  type Word,
} from "./operator.js";
import { refusal, StandIn } from "./stand-in.js";

const ARGS = { amount: 5 };
const breaking = (rule: string): RegExp => new RegExp(`^BadAnswer: .*\\(${rule}\\)$`);

test("a reply shows the call, and its token goes along", async (t) => {
  const { operator, server, client } = await connected(t, { token: " sixteen-letters!\r\n" });
  const { seq, caller, args, result, rejected } = await client.call(ann, "pay", ARGS);
  const shown = [seq, caller, args, result, rejected];
  assert.deepEqual(shown, [1n, ann.address, { amount: 5n }, 7n, undefined]);
  operator.lie = { status: 1, result: [] };
  const poor = await client.call(ann, "pay", ARGS);
  assert.deepEqual([poor.result, poor.rejected], [undefined, "Poor"]);
  assert.ok(server.seen.every(({ token }) => token === "Bearer sixteen-letters!"));
});

test("each lie in a reply is caught under its rule", async (t) => {
  const { operator, client } = await connected(t, { lifetime: 100 });
  const lies: [string, string, Partial<Word>][] = [
    ["V53", "pay", { key: keyOf(9) }],
    ["V53", "pay", { service: new Uint8Array(32) }],
    ["V54", "pay", { id: new Uint8Array(32) }],
    ["V14", "pay", { seq: 1000n }],
    ["V12", "pay", { outputs: [1n] }],
    ["V12", "lock", { outputs: [] }],
    ["V70", "lock", { outputs: [1n] }],
    ["V70", "lock", { outputs: [1n << 64n] }],
    ["V56", "pay", { committed: [8n] }],
    ["V56", "pay", { result: [1n << 64n] }],
    ["V56", "pay", { result: [7n, 0n] }],
    ["V56", "pay", { status: 2, result: [] }],
    ["V56", "pay", { status: 1, result: [7n] }],
  ];
  for (const [rule, method, lie] of lies) {
    operator.lie = lie;
    await assert.rejects(client.call(ann, method, ARGS), breaking(rule));
  }
});

test("a signed answer is refused if it does not fit its question", async (t) => {
  const { operator, server, client } = await connected(t);
  await assert.rejects(client.query(ann, "lock", ARGS), breaking("V69"));
  const replies = [await client.call(ann, "pay", ARGS), await client.call(ann, "pay", ARGS)];
  operator.answers = [pageOf(2n, false, ...replies)];
  await assert.rejects(client.history(ann, { limit: 1 }), breaking("V68"));
  operator.amend(2, releaseOf({ ...SCHEMA, methods: SCHEMA.methods.slice(1) }));
  server.faults.Query = [refusal(Code.FailedPrecondition, "stale")];
  await assert.rejects(client.query(ann, "pay", ARGS), breaking("V11"));
});

test("a window is signed as asked, and only for a timed method", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 5000_000 });
  const { client } = await connected(t);
  const windowOf = async (window?: object) =>
    (await client.sign(ann, "lock", ARGS, { window })).submission.signed.terms.window;
  assert.deepEqual(await windowOf(), { earliest: 4940n, latest: 5300n });
  assert.deepEqual(await windowOf({ earliest: 9000 }), { earliest: 9000n, latest: 9300n });
  await assert.rejects(windowOf({ earliest: 2, latest: 1 }), /before its earliest/);
  await assert.rejects(windowOf({ latest: 1.8e12 }), /in seconds/);
  await assert.rejects(client.sign(ann, "pay", ARGS, { window: {} }), /has no window/);
  assert.equal((await client.call(ann, "lock", ARGS)).time, 5300n);
});

test("a client that was idle asks how far the service is before it signs", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 5000_000 });
  const { operator, client } = await connected(t, { lifetime: 1 });
  await client.call(ann, "pay", ARGS);
  await client.call(ann, "pay", ARGS);
  operator.ran.set("another's", 3n);
  t.mock.timers.tick(60_000);
  assert.equal((await client.call(ann, "pay", ARGS)).seq, 4n);
});

test("a handover is followed, and the old key never counts again", async (t) => {
  const { operator, server, client } = await connected(t);
  const before = await client.call(ann, "pay", ARGS);
  operator.handOver(keyOf(3));
  assert.equal((await client.call(ann, "pay", ARGS)).seq, 2n);
  assert.equal(server.count("Describe"), 2);
  assert.equal((await client.open(before.disclosureFile())).seq, 1n);
  operator.amendments.pop();
  operator.key = keyOf(1);
  await assert.rejects(client.call(ann, "pay", ARGS), breaking("V53"));
  await assert.rejects(client.query(ann, "pay", ARGS), breaking("V67"));
  operator.handOver(keyOf(1));
  await assert.rejects(client.call(ann, "pay", ARGS), breaking("V37"));
});

test("an upgrade brings its methods, and an older request keeps its own", async (t) => {
  const { operator, client } = await connected(t);
  const request = await client.sign(ann, "pay", ARGS);
  await client.submit(request);
  const methods = [{ ...SCHEMA.methods[0], name: "pay_v2" }];
  operator.amend(2, releaseOf({ ...SCHEMA, methods }));
  assert.equal((await client.call(ann, "pay_v2", ARGS)).seq, 2n);
  await assert.rejects(client.sign(ann, "pay", ARGS), /bank has no method pay. It has pay_v2/);
  assert.equal((await client.submit(client.load(request.toJSON()))).definition.name, "pay");
});

test("a client does not connect to a false genesis or amendment", async (t) => {
  const lies: [string, (operator: Operator) => void][] = [
    ["V3", (operator) => Object.assign(operator, { genesis: new Operator(1).genesis })],
    ["V4", (o) => Object.assign(o, { genesis: concatBytes(o.genesis, Uint8Array.of(0)) })],
    ["V36", (operator) => operator.amend(1, keyOf(3).publicKey, operator.key)],
    ["V2", (operator) => operator.amend(1, new Uint8Array(32))],
    ["V38", (operator) => operator.amend(2, releaseOf(SCHEMA, 2))],
    ["V42", (operator) => operator.amend(2, releaseOf(SCHEMA, 1, 1))],
    ["V1", (operator) => operator.amend(2, releaseOf(SCHEMA, 1, 2))],
    ["V1", (operator) => operator.amendments.push(...Array(16_385).fill(new Uint8Array()))],
    ["V35", (o) => [5, 4].map((lastSeq) => o.amend(1, o.key.publicKey, o.governor, lastSeq))],
  ];
  for (const [rule, lie] of lies) {
    const operator = new Operator();
    lie(operator);
    await assert.rejects(connected(t, {}, operator), breaking(rule));
  }
  const params = [{ name: "missing", type: "bool" }];
  const lacking = new Operator(0, releaseOf({ ...SCHEMA, params }));
  await assert.rejects(connected(t, {}, lacking), breaking("V5"));
});

test("a client does not connect to a server whose next seq no service can have", async (t) => {
  const { genesis, service } = new Operator();
  for (const nextSeq of [0n, (1n << 64n) - 1n]) {
    const { url } = await StandIn.start(t, { describe: () => ({ genesis, nextSeq }) });
    await assert.rejects(Client.connect({ server: url, service: bytesToHex(service) }), /next seq/);
  }
});

test("a saved request loads only whole, and only for its service", async (t) => {
  const [{ client }, other] = [await connected(t), await connected(t, {}, new Operator(1))];
  const request = await client.sign(ann, "pay", ARGS);
  const saved = request.toJSON();
  const { id, caller, args } = client.load(`\ufeff${JSON.stringify(saved)}\r\n`);
  assert.deepEqual([id, caller, args], [request.id, ann.address, { amount: 5n }]);
  const more = (await client.sign(ann, "pay", { amount: 6 })).toJSON().arguments ?? [];
  assert.throws(() => client.load({ ...saved, arguments: more }), /InputError.*not those that/);
  assert.throws(() => client.load("[]"), /InputError: a saved request has/);
  assert.throws(() => other.client.load(saved), /InputError.*not signed for this service/);
  await assert.rejects(other.client.submit(request), { name: "InputError" });
  assert.ok(!inspect(request, { depth: 9 }).includes(String(request.submission.blinding)));
});

test("a disclosure's file shows nothing that was not signed", async (t) => {
  const { client } = await connected(t);
  const text = (await client.call(ann, "pay", ARGS)).disclosureFile();
  const edited = (members: object): string => JSON.stringify({ ...JSON.parse(text), ...members });
  const none = { service: undefined, seq: undefined, caller: undefined, method: undefined };
  for (const good of [`\ufeff${text.replaceAll("\n", "\r\n")}`, edited(none)]) {
    assert.equal((await client.open(good)).seq, 1n);
  }
  const options = { attestation: new Uint8Array(), auditor: "00".repeat(32) };
  const edits = [{ seq: 2 }, { method: "lock" }, { amount: 9 }, { disclosure: "0g" }];
  for (const altered of [...edits.map(edited), text.replace("{", '{"seq": 9,')]) {
    await assert.rejects(client.open(altered), { name: "InvalidDisclosure", rule: "V1" });
    assert.equal((await client.check(altered, options)).status, "invalid");
  }
  for (const foreign of ["", "[]", edited({ format: "sumac-receipt" }), edited({ version: 2 })]) {
    await assert.rejects(client.check(foreign, options), { name: "InputError" });
  }
});

test("another service's disclosure is told from one whose service was altered", async (t) => {
  const [{ client }, other] = [await connected(t), await connected(t, {}, new Operator(1))];
  const text = (await other.client.call(ann, "pay", ARGS)).disclosureFile();
  const blamed = (file: string): Promise<unknown> =>
    client.open(file).catch((error: InvalidDisclosure) => [error.rule, error.otherService]);
  assert.deepEqual(await blamed(text), ["V53", other.client.service]);
  const altered = text.replaceAll(other.client.service, "ab".repeat(32));
  assert.deepEqual(await blamed(altered), ["V53", undefined]);
});

test("a wrong option is named before anything is sent", async (t) => {
  const { server, client } = await connected(t);
  const wrong: [Partial<ConnectOptions>, RegExp][] = [
    [{ server: server.url.replace("http://", "") }, /https:\/\/HOST:PORT/],
    [{ server: server.url.replace("//", "//ann:secret@") }, /no user/],
    [{ service: undefined }, /service id must be 64/],
    [{ token: "a\nb" }, /printable/],
    [{ ca: "cert.pem" }, /no use with http/],
    [{ ca: "cert.pem", server: server.url.replace("http", "https") }, /PEM/],
    [{ timeoutMs: 0 }, /timeoutMs/],
    [{ patienceMs: Number.NaN }, /patienceMs/],
    [{ lifetime: 2 ** 20 + 1 }, /lifetime: must be at most 1048576/],
  ];
  for (const [options, message] of wrong) {
    const connecting = Client.connect({ server: server.url, service: client.service, ...options });
    await assert.rejects(connecting, { name: "InputError", message });
  }
  await assert.rejects(client.history(ann, { wait: 31 }), /wait: must be at most 30/);
  await assert.rejects(client.call(ann, "pay", { amonut: 5 }), /"amonut" is not among/);
  assert.equal(server.seen.length, 1);
});
