import { hash, Reader } from "./bytes.js";
import type { Scheme } from "./commitments/index.js";
import type { Method, Schema } from "./schema.js";
import { parseSchema } from "./schema-parser.js";

const MAX_RELEASE = 3 << 20;

/** Who is claimed to have made a release's Groth16 keys. */
export interface Origin {
  readonly oneParty: boolean;
  readonly bytes: Uint8Array;
}

export interface Release extends Scheme {
  readonly hash: Uint8Array;
  readonly schema: Schema;
  /** Spartan has no setup, and so no origin. */
  readonly origin: Origin | undefined;
}

export function readOrigin(reader: Reader): Origin {
  return reader.spanned(() => {
    const oneParty = reader.oneOf("origin", [1, 2]) === 1;
    if (!oneParty) reader.take(4 + 32);
    return { oneParty };
  });
}

/** Reads all but the keys or circuits, which only a verifier of the trace needs. */
export function parseRelease(bytes: Uint8Array): Release {
  return Reader.whole(bytes, "the release", (reader) => {
    reader.expect(bytes.length <= MAX_RELEASE, "is too large");
    const version = reader.oneOf("version", [1, 2]);
    const schema = parseSchema(reader.take(reader.u32()));
    const suite = reader.oneOf("suite", [1, 2]) === 1 ? "mimc" : "poseidon";
    const backend = version === 2 && reader.oneOf("backend", [0, 1]) === 1 ? "spartan" : "groth16";
    const origin = backend === "groth16" ? readOrigin(reader) : undefined;
    reader.rest();
    return { hash: hash("release", bytes), schema, suite, backend, origin };
  });
}

export function findMethod(release: Release, name: string): Method | undefined {
  return release.schema.methods.find((method) => method.name === name);
}
