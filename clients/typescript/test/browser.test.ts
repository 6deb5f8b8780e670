import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { createClient } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { classify } from "#src/failures.js";
import { Sumac } from "#src/generated/sumac/v1/service_pb.js";
import { openLink } from "#src/transport/browser.js";
import { Operator } from "./operator.js";

test("the browser's link speaks gRPC-Web, and tells a refusal from a lost answer", async (t) => {
  const operator = new Operator();
  const only = { grpc: false, connect: false };
  const server = createServer(
    connectNodeAdapter({ ...only, routes: (router) => router.service(Sumac, operator.calls) }),
  );
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const rpc = createClient(Sumac, openLink(url, undefined).transport);
  assert.deepEqual((await rpc.describe({})).genesis, operator.genesis);
  const ask = (): Promise<unknown> => rpc.query({ signed: new Uint8Array(200).fill(1) });
  assert.deepEqual(await ask().catch(classify), { is: "refused", kind: "stale", message: "old" });
  server.removeAllListeners("request").on("request", ({ socket }) => socket.destroy());
  assert.equal(await ask().catch((error) => classify(error).is), "lost");
  assert.throws(() => openLink(url, "PEM"), /a browser takes no ca/);
});
