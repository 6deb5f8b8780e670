import { keccak_256 } from "@noble/hashes/sha3.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { P, reduce } from "../field.js";

const ROUNDS = 110;

let constants: bigint[] | undefined;

function roundConstants(): bigint[] {
  let seed = keccak_256(utf8ToBytes("seed"));
  return Array.from({ length: ROUNDS }, () => {
    seed = keccak_256(seed);
    return reduce(seed);
  });
}

export function mimc(domain: bigint, inputs: readonly bigint[]): bigint {
  constants ??= roundConstants();
  let state = domain;
  for (const input of inputs) {
    const cipher = constants.reduce((x, constant) => (x + state + constant) ** 5n % P, input);
    state = (cipher + 2n * state + input) % P;
  }
  return state;
}
