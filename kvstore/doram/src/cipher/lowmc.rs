//! LowMC on a few blocks, each under a key of its own. A block is a little-endian number.
//!
//! S-box k maps bits (3k + 2, 3k + 1, 3k) = (a, b, c) to (a ⊕ bc, a ⊕ b ⊕ ac, a ⊕ b ⊕ c ⊕ ab).

use std::mem;

use super::BLOCK_BYTES;
use super::matrices::{MATRICES, ROUNDS, SBOXES};
use crate::circuit::Circuit;
use crate::cpu::Cpu;
use crate::shared::{Shared, xor};

/// The bits c of all S-boxes, and then b and a.
const C: u128 = ((1 << (3 * SBOXES)) - 1) / 7;
const B: u128 = C << 1;
const A: u128 = C << 2;

pub(super) struct LowMc<'a> {
    cpu: Cpu,
    /// One for each block.
    keys: Vec<&'a Shared>,
    state: Shared,
    round: usize,
}

impl<'a> LowMc<'a> {
    pub(super) fn new(cpu: Cpu, keys: Vec<&'a Shared>, blocks: Shared) -> Self {
        let mut cipher = Self {
            cpu,
            keys,
            state: blocks,
            round: 0,
        };
        cipher.add_round_key();
        cipher
    }

    fn add_round_key(&mut self) {
        for (side, share) in self.state.0.iter_mut().enumerate() {
            for (block, key) in share.chunks_mut(BLOCK_BYTES).zip(&self.keys) {
                xor(block, &key.0[side][self.round * BLOCK_BYTES..]);
            }
        }
    }
}

fn numbers(share: &[u8]) -> impl Iterator<Item = u128> {
    (share.as_chunks().0.iter()).map(|block| u128::from_le_bytes(*block))
}

/// The two factors of each bit's product, in that bit's place.
fn factors(block: u128) -> (u128, u128) {
    (
        (block & (B | C)) << 1 | (block & A) >> 2,
        (block & C) << 2 | (block & (A | B)) >> 1,
    )
}

impl Circuit for LowMc<'_> {
    fn term(&mut self) -> Option<Vec<u8>> {
        let [first, second] = &self.state.0;
        let term = |(first, second)| {
            let ((x0, y0), (x1, y1)) = (factors(first), factors(second));
            u128::to_le_bytes(x0 & (y0 ^ y1) ^ x1 & y0)
        };
        let terms = numbers(first).zip(numbers(second)).map(term);
        (self.round < ROUNDS).then(|| terms.collect::<Vec<_>>().into_flattened())
    }

    fn advance(&mut self, products: Shared) {
        let matrix = &MATRICES[self.round];
        self.cpu.run(
            #[inline(always)]
            || {
                for (share, products) in self.state.0.iter_mut().zip(&products.0) {
                    let blocks = share.as_chunks_mut().0;
                    for (block, products) in blocks.iter_mut().zip(numbers(products)) {
                        let old = u128::from_le_bytes(*block);
                        let linear = old ^ (old & (A | B)) >> 1 ^ (old & A) >> 2;
                        *block = matrix.times(linear ^ products).to_le_bytes();
                    }
                }
            },
        );
        self.round += 1;
        self.add_round_key();
    }

    fn output(&mut self) -> Shared {
        mem::take(&mut self.state)
    }
}
