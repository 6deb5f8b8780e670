import type { Transport } from "@connectrpc/connect";

/** A way to a server. package.json picks Node's or the browser's as `#transport`. */
export interface Link {
  readonly transport: Transport;
  /** What else to suspect when the server cannot be reached. */
  readonly hint: string;
  close(): void;
}
