// A service on loopback that answers honestly, unless a test tells it to fail or to lie.

import { once } from "node:events";
import {
  createServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
  type Http2Session,
} from "node:http2";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import type { ServiceImpl } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { Sumac } from "#src/generated/sumac/v1/service_pb.js";

export type Calls = Partial<ServiceImpl<typeof Sumac>>;
/** Takes one call in the service's place. */
export type Fault = (response: Http2ServerResponse) => void;

export const refusal =
  (code: number, kind?: string): Fault =>
  (response) => {
    const trailers = kind ? { "sumac-refusal": kind, "sumac-retry-after-ms": "1" } : {};
    const status = { "grpc-status": code, "grpc-message": "no", ...trailers };
    const headers = { ":status": 200, "content-type": "application/grpc", ...status };
    response.stream.respond(headers, { endStream: true });
  };
export const httpStatus =
  (status: number): Fault =>
  (response) =>
    response.writeHead(status).end();
export const cut: Fault = (response) => response.stream.session?.destroy();
export const silence: Fault = () => {};
/** Promises a message of nine bytes, and ends after one. */
export const brokenOff: Fault = (response) =>
  response.writeHead(200, { "content-type": "application/grpc" }).end(Buffer.of(0, 0, 0, 0, 9, 1));

export class StandIn {
  url = "";
  /** The faults for the next calls of each name. */
  readonly faults: Record<string, Fault[]> = {};
  /** Each call that has come, with its body so far. */
  readonly seen: { name: string; token: string | undefined; body: Buffer[] }[] = [];

  static async start(test: TestContext, calls: Calls): Promise<StandIn> {
    const standIn = new StandIn();
    const serve = connectNodeAdapter({ routes: (router) => router.service(Sumac, calls) });
    const server = createServer((request, response) => {
      if (!standIn.#intercept(request, response)) serve(request, response);
    });
    const sessions: Http2Session[] = [];
    server.on("session", (session) => sessions.push(session));
    test.after(() => {
      for (const session of sessions) session.destroy();
      server.close();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    standIn.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return standIn;
  }

  count(name: string): number {
    return this.seen.filter((call) => call.name === name).length;
  }

  /** The bodies of the calls that a fault took. */
  taken(): Buffer[] {
    return this.seen.map(({ body }) => Buffer.concat(body)).filter((body) => body.length > 0);
  }

  #intercept(request: Http2ServerRequest, response: Http2ServerResponse): boolean {
    const name = request.url.split("/").at(-1) ?? "";
    const body: Buffer[] = [];
    this.seen.push({ name, token: request.headers.authorization, body });
    const fault = this.faults[name]?.shift();
    if (!fault) return false;
    request.on("data", (chunk: Buffer) => body.push(chunk)).on("end", () => fault(response));
    return true;
  }
}
