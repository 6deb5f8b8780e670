//! MiMC in Miyaguchi–Preneel mode (clause P1). With IV 0 it equals gnark-crypto's.

use std::sync::LazyLock;

use ark_ff::{Field, PrimeField};
use sha3::{Digest, Keccak256};

use crate::Fr;

/// `⌈log₅ p⌉`, the count for the cipher. MiMC's designers advise against this mode, and more rounds
/// for those who use it (docs/security.md).
pub(crate) const ROUNDS: usize = 110;

/// The round constants: Keccak-256 of `"seed"`, hashed again for each round.
pub static CONSTANTS: LazyLock<[Fr; ROUNDS]> = LazyLock::new(|| {
    let mut state = Keccak256::digest("seed");
    std::array::from_fn(|_| {
        state = Keccak256::digest(state);
        Fr::from_be_bytes_mod_order(&state)
    })
});

/// Absorbs `blocks`, starting from the chaining value `iv`.
pub fn hash(iv: Fr, blocks: &[Fr]) -> Fr {
    blocks.iter().fold(iv, |key, block| {
        let last = CONSTANTS.iter().fold(*block, |x, constant| {
            let t = x + key + constant;
            t.square().square() * t
        });
        last + key + key + block
    })
}
