// The auditor whom the page trusts.

import type { Client, Reply, Standing } from "sumac-client";
import type { Settings } from "./settings.js";

/** One with the most amendments and releases has less than 2 MiB. */
const MAX_ATTESTATION_BYTES = 4 << 20;
const TIMEOUT_MS = 30_000;

/** Holds a disclosure against one attestation. */
export type Check = (disclosure: Reply | string) => Promise<Standing>;
/** Fetches the auditor's latest attestation. */
export type Auditor = () => Promise<Check>;

async function fetchAttestation(url: string): Promise<Uint8Array> {
  const options = { cache: "no-cache", signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
  const response = await fetch(url, options).catch(() => undefined);
  if (!response?.ok) throw new Error(`The auditor's attestation cannot be fetched from ${url}`);
  const file = await response.blob();
  if (file.size > MAX_ATTESTATION_BYTES) throw new Error(`${url} is too large for an attestation`);
  return new Uint8Array(await file.arrayBuffer());
}

export function auditorOf(
  client: Client,
  { auditor, attestation: url }: Settings,
): Auditor | undefined {
  if (auditor === undefined || url === undefined) return undefined;
  return async () => {
    const attestation = await fetchAttestation(url);
    return (disclosure) => client.check(disclosure, { attestation, auditor });
  };
}
