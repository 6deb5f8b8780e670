import assert from "node:assert/strict";
import { test } from "node:test";
import { Code } from "@connectrpc/connect";
import { Client } from "#src/index.js";
import { ann, connected, keyOf, pageOf } from "./operator.js";
import { brokenOff, cut, type Fault, httpStatus, refusal, silence } from "./stand-in.js";

const ARGS = { amount: 5 };
const overloaded = refusal(Code.ResourceExhausted, "overloaded");
const REFUSALS = {
  invalid: refusal(Code.InvalidArgument),
  unauthenticated: refusal(Code.Unauthenticated),
  "out-of-range": refusal(Code.OutOfRange),
  precondition: refusal(Code.FailedPrecondition),
  "too-early": refusal(Code.FailedPrecondition, "too-early"),
};
const LOSSES: Fault[] = [
  cut,
  brokenOff,
  refusal(Code.Unavailable),
  refusal(Code.Internal),
  refusal(Code.ResourceExhausted),
  refusal(Code.FailedPrecondition, "of-a-later-release"),
  ...[400, 401, 403, 404, 429, 502].map(httpStatus),
];

test("a refusal of the only sending says that the request has not run", async (t) => {
  const { server, client } = await connected(t);
  for (const [kind, fault] of Object.entries(REFUSALS)) {
    server.faults.Submit = [overloaded, fault];
    await assert.rejects(client.call(ann, "pay", ARGS), { name: "Refused", kind });
  }
});

test("overload is waited out with no patience at all, in Describe too", async (t) => {
  const { server, client } = await connected(t, { patienceMs: 0 });
  server.faults.Submit = [overloaded, overloaded, overloaded];
  assert.equal((await client.call(ann, "pay", ARGS)).result, 7n);
  server.faults.Describe = [overloaded];
  (await Client.connect({ server: server.url, service: client.service })).close();
  assert.deepEqual([server.count("Submit"), server.count("Describe")], [4, 3]);
});

test("the same bytes are sent again after each kind of lost answer", async (t) => {
  const { operator, server, client } = await connected(t);
  for (const loss of LOSSES) {
    server.faults.Submit = [loss, overloaded];
    const request = await client.sign(ann, "pay", ARGS);
    assert.equal((await client.submit(request)).request, request.id);
    const [first, second] = server.taken().slice(-2);
    assert.deepEqual(first, second);
  }
  assert.equal(operator.ran.size, LOSSES.length);
});

test("no lost answer passes for a refusal", async (t) => {
  const { server, client } = await connected(t, { patienceMs: 0 });
  for (const loss of LOSSES) {
    server.faults.Submit = [loss];
    await assert.rejects(client.call(ann, "pay", ARGS), {
      name: "Unreachable",
      refusal: undefined,
    });
  }
});

test("a call that times out is sent again, though the timeout is as long as the patience", async (t) => {
  const { server, client } = await connected(t, { timeoutMs: 2000, patienceMs: 2000 });
  server.faults.Submit = [silence];
  assert.equal((await client.call(ann, "pay", ARGS)).seq, 1n);
});

test("after a lost answer only expiry settles a request, also in a later submit", async (t) => {
  const { server, client } = await connected(t, { patienceMs: 0 });
  const request = await client.sign(ann, "pay", ARGS);
  server.faults.Submit = [cut];
  await assert.rejects(client.submit(request), { name: "Unreachable" });
  for (const [kind, fault] of Object.entries(REFUSALS)) {
    server.faults.Submit = [fault];
    await assert.rejects(client.submit(request), { name: "Unreachable", refusal: kind });
  }
  server.faults.Submit = [refusal(Code.FailedPrecondition, "expired")];
  await assert.rejects(client.submit(request), { name: "Refused", kind: "expired" });
});

test("a request that was loaded, or has run, is never called refused", async (t) => {
  const { server, client } = await connected(t);
  const request = await client.sign(ann, "pay", ARGS);
  const loaded = client.load(JSON.stringify(request));
  await client.submit(request);
  for (const again of [loaded, request]) {
    server.faults.Submit = [REFUSALS.unauthenticated];
    await assert.rejects(client.submit(again), { name: "Unreachable" });
    assert.equal((await client.submit(again)).seq, 1n);
  }
  server.faults.Submit = [refusal(Code.FailedPrecondition, "expired")];
  await assert.rejects(client.submit(request), { name: "Unreachable" });
});

test("a refusal settles nothing while another sending is under way, or was aborted", async (t) => {
  const { server, client } = await connected(t);
  const [request, control] = [await client.sign(ann, "pay", ARGS), new AbortController()];
  const arrived = new Promise((resolve) => {
    server.faults.Submit = [resolve, REFUSALS.invalid, REFUSALS.invalid];
  });
  const first = client.submit(request, { signal: control.signal });
  await arrived;
  await assert.rejects(client.submit(request), { name: "Unreachable" });
  control.abort(new RangeError("enough"));
  await assert.rejects(first, RangeError);
  await assert.rejects(client.submit(request), { name: "Unreachable" });
});

test("a reply that the service can no longer give is not asked for again", async (t) => {
  const { server, client } = await connected(t);
  const forgotten = refusal(Code.FailedPrecondition, "forgotten");
  for (const fault of [forgotten, refusal(Code.DataLoss), refusal(Code.AlreadyExists)]) {
    server.faults.Submit = [fault];
    await assert.rejects(client.call(ann, "pay", ARGS), { name: "Forgotten" });
  }
});

test("a refused Describe after a reply does not say that the request has not run", async (t) => {
  const { operator, server, client } = await connected(t);
  const request = await client.sign(ann, "pay", ARGS);
  operator.handOver(keyOf(3));
  server.faults.Describe = [REFUSALS.unauthenticated];
  await assert.rejects(client.submit(request), { name: "Unreachable" });
});

test("closing ends a call that waits, and refuses later ones", async (t) => {
  const { server, client } = await connected(t);
  server.faults.Submit = [() => client.close()];
  await assert.rejects(client.call(ann, "pay", ARGS), /Unreachable: the client is closed/);
  await assert.rejects(client.query(ann, "pay", ARGS), /the client is closed/);
});

test("connecting gives up on the first lost answer", async (t) => {
  const { server, client } = await connected(t);
  server.faults.Describe = [cut];
  const options = { server: server.url, service: client.service };
  await assert.rejects(Client.connect(options), { name: "Unreachable" });
});

test("each attempt at a read is signed anew, under a new challenge if it was stale", async (t) => {
  const { operator, server, client } = await connected(t);
  server.faults.Query = [cut, overloaded];
  operator.challenge = new Uint8Array(32).fill(9);
  assert.equal((await client.query(ann, "pay", ARGS)).result, 7n);
  const [first, second] = server.taken();
  assert.notDeepEqual(first, second);
  assert.deepEqual([server.count("Query"), server.count("Describe")], [4, 2]);
});

test("a read ends at once where no attempt can help", async (t) => {
  const { server, client } = await connected(t);
  server.faults.ReadHistory = [refusal(Code.DataLoss), refusal(Code.Unimplemented)];
  await assert.rejects(client.history(ann), { name: "Refused", kind: "damaged" });
  await assert.rejects(client.history(ann), /does not take this call/);
  server.faults.Query = Array(9).fill(refusal(Code.FailedPrecondition, "stale"));
  await assert.rejects(client.query(ann, "pay", ARGS), { name: "Refused", kind: "stale" });
});

test("following goes past empty pages and a lost server, until it is aborted", async (t) => {
  const { operator, server, client } = await connected(t, { patienceMs: 0 });
  const [one, two] = [await client.call(ann, "pay", ARGS), await client.call(ann, "pay", ARGS)];
  operator.answers = [pageOf(1n, true, one), pageOf(1n, false), pageOf(2n, false, two)];
  server.faults.ReadHistory = [cut, cut];
  const [control, seqs] = [new AbortController(), [] as bigint[]];
  const follow = async (): Promise<void> => {
    for await (const reply of client.follow(ann, { signal: control.signal })) {
      if (seqs.push(reply.seq) === 2) control.abort();
    }
  };
  await assert.rejects(follow(), { name: "AbortError" });
  assert.deepEqual(seqs, [1n, 2n]);
});
