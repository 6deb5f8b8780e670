import { Field } from "@noble/curves/abstract/modular.js";
import { grainGenConstants, poseidon as permutation } from "@noble/curves/abstract/poseidon.js";
import { P } from "../field.js";

/** For 1 to 12 inputs. */
const PARTIAL_ROUNDS = [56, 57, 56, 60, 60, 63, 64, 63, 60, 66, 60, 65];

/** By width. Each is made on its first use, since its constants take a while. */
const permutations = new Map<number, (state: bigint[]) => bigint[]>();

function permute(state: bigint[]): bigint[] {
  const t = state.length;
  let made = permutations.get(t);
  if (!made) {
    const roundsPartial = PARTIAL_ROUNDS[t - 2] as number;
    const shape = { Fp: Field(P), t, roundsFull: 8, roundsPartial, sboxPower: 5 };
    made = permutation({ ...shape, ...grainGenConstants(shape) });
    permutations.set(t, made);
  }
  return made(state);
}

export function poseidon(domain: bigint, inputs: readonly bigint[]): bigint {
  let state = domain;
  for (let start = 0; start < inputs.length; start += PARTIAL_ROUNDS.length) {
    state = permute([state, ...inputs.slice(start, start + PARTIAL_ROUNDS.length)])[0] as bigint;
  }
  return state;
}
