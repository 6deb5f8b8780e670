import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { InputError } from "../errors.js";
import type { Link } from "./link.js";

/** gRPC-Web over `fetch`. The browser owns the connections. */
export function openLink(baseUrl: string, ca: string | undefined): Link {
  if (ca !== undefined) throw new InputError("a browser takes no ca: it has its own authorities");
  return {
    transport: createGrpcWebTransport({ baseUrl }),
    hint: ". The service may be down, or may not list this page's origin with --web-origin",
    close: () => {},
  };
}
