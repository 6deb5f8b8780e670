//! MiMC, Poseidon and packing (clauses P1 to P4).

use ark_ff::Field;
use sumac_primitives::{
    Fr, Packing, Suite,
    hash::{mimc, poseidon},
};

use super::Wire;
use crate::{builder::under, check::Check};

/// Packs leaves into blocks. Injective only if each leaf is known to fit its width. Free.
pub(crate) fn pack(packing: &Packing, leaves: &[Wire]) -> Vec<Wire> {
    let block = |block| {
        let terms: Vec<_> = packing
            .terms(block)
            .map(|(weight, leaf)| (weight, leaves[leaf]))
            .collect();
        Wire::sum(&terms)
    };
    (0..packing.blocks()).map(block).collect()
}

/// A hash that has absorbed some blocks, and can be finished in several ways. Under MiMC those
/// blocks are paid for once.
pub(crate) struct Hasher {
    suite: Suite,
    state: Wire,
    pending: Vec<Wire>,
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Hasher {
    pub(crate) fn new(suite: Suite, domain: impl Into<Fr>, prefix: &[Wire]) -> Self {
        let start = Self {
            suite,
            state: Wire::constant(domain.into()),
            pending: Vec::new(),
        };
        match suite {
            Suite::Mimc => Self {
                state: start.finish(prefix),
                ..start
            },
            Suite::Poseidon => Self {
                pending: prefix.to_vec(),
                ..start
            },
            _ => unreachable!("every suite has a gadget"),
        }
    }

    /// The hash of the prefix and then `blocks`.
    pub(crate) fn finish(&self, blocks: &[Wire]) -> Wire {
        let blocks = [&self.pending, blocks].concat();
        under(Check::Hash, || match self.suite {
            Suite::Mimc => blocks.into_iter().fold(self.state, mimc_block),
            Suite::Poseidon => blocks
                .chunks(poseidon::MAX_BLOCKS)
                .fold(self.state, poseidon_blocks),
            _ => unreachable!("every suite has a gadget"),
        })
    }
}

/// `x⁵ + addend`. Three rows, which put only two of their wires on each of the `A` and `B` sides:
/// a wire costs the prover one more multiplication for each side that it is on.
fn fifth_power_plus(x: Wire, addend: Wire) -> Wire {
    let square = x * x;
    (x * square).mul_add(square, addend)
}

/// One Miyaguchi–Preneel step: 330 rows. Each round's wire is the next round's input, with key and
/// constant already added, so that the `A` and `B` sides of its rows are single wires.
fn mimc_block(key: Wire, block: Wire) -> Wire {
    let [first, rest @ ..] = &*mimc::CONSTANTS;
    let last = rest
        .iter()
        .fold(block + key + *first, |x, c| fifth_power_plus(x, key + *c));
    fifth_power_plus(last, key + key + block)
}

/// One permutation: three rows for each S-box whose input is not constant, so 240 for two blocks.
fn poseidon_blocks(capacity: Wire, blocks: &[Wire]) -> Wire {
    let permutation = poseidon::Permutation::absorbing(blocks.len());
    let mut state = [&[capacity], blocks].concat();
    let mut terms = vec![(Fr::ONE, Wire::ZERO); state.len()];
    for (constants, boxed) in permutation.rounds() {
        for (i, (term, x)) in terms.iter_mut().zip(&state).enumerate() {
            let x = *x + constants[i];
            term.1 = if boxed.contains(&i) {
                fifth_power_plus(x, Wire::ZERO)
            } else {
                x
            };
        }
        for (x, row) in state.iter_mut().zip(permutation.matrix()) {
            terms
                .iter_mut()
                .zip(row)
                .for_each(|(term, weight)| term.0 = *weight);
            *x = Wire::sum(&terms);
        }
    }
    state[0]
}
