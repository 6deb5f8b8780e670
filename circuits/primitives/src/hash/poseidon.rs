//! Poseidon with circomlib's parameters (clause P2).
//!
//! `light-poseidon` supplies the constants. The permutation is here because its hasher owns a copy
//! of them and cannot be shared between threads.

use std::{ops::Range, sync::OnceLock};

use ark_ff::Field;
use light_poseidon::{PoseidonParameters, parameters::bn254_x5};

use crate::Fr;

/// The most blocks that one permutation absorbs.
pub const MAX_BLOCKS: usize = 12;

/// The permutation for one width of state.
pub struct Permutation(PoseidonParameters<Fr>);

impl Permutation {
    /// The permutation that absorbs from 1 to [`MAX_BLOCKS`] blocks beside the capacity.
    pub fn absorbing(blocks: usize) -> &'static Self {
        static ALL: [OnceLock<Permutation>; MAX_BLOCKS] = [const { OnceLock::new() }; MAX_BLOCKS];
        ALL[blocks - 1].get_or_init(|| {
            let parameters = bn254_x5::get_poseidon_parameters(blocks as u8 + 1);
            Self(parameters.expect("circomlib has every width from 2 to 13"))
        })
    }

    /// Each round's constants, and the part of the state that goes through its S-boxes.
    pub fn rounds(&self) -> impl Iterator<Item = (&[Fr], Range<usize>)> {
        let first = self.0.full_rounds / 2;
        let partial = first..first + self.0.partial_rounds;
        self.0
            .ark
            .chunks(self.0.width)
            .enumerate()
            .map(move |(round, constants)| {
                (
                    constants,
                    0..if partial.contains(&round) {
                        1
                    } else {
                        constants.len()
                    },
                )
            })
    }

    /// The rows of the matrix that mixes the state after each round.
    pub fn matrix(&self) -> &[Vec<Fr>] {
        &self.0.mds
    }
}

/// Hashes `blocks` with `domain` in the capacity. Past [`MAX_BLOCKS`], each permutation's result
/// is the next one's capacity.
pub fn hash(domain: Fr, blocks: &[Fr]) -> Fr {
    blocks.chunks(MAX_BLOCKS).fold(domain, |capacity, blocks| {
        let permutation = Permutation::absorbing(blocks.len());
        let mut state = [&[capacity], blocks].concat();
        let mut mixed = state.clone();
        for (constants, boxed) in permutation.rounds() {
            state
                .iter_mut()
                .zip(constants)
                .for_each(|(x, constant)| *x += constant);
            state[boxed]
                .iter_mut()
                .for_each(|x| *x *= x.square().square());
            for (x, row) in mixed.iter_mut().zip(permutation.matrix()) {
                *x = row.iter().zip(&state).map(|(m, x)| *m * x).sum();
            }
            std::mem::swap(&mut state, &mut mixed);
        }
        state[0]
    })
}
