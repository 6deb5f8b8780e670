//! The arithmetic under Sumac's provers: BN254's fields, and multi-scalar multiplication over bases
//! that do not change.
//!
//! Start with [`Bases`], and its [`Table`] of precomputed multiples. A [`Cpu`] picks the instruction
//! set at run time, and [`with_arithmetic!`] hands its [`Arithmetic`] to an inner loop.
//! `docs/engine.md` explains the method.
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod arith;
mod msm;

pub use arith::{Arithmetic, Base, Coordinate, Cpu, FR, Limbs, Modulus, Quadratic, to_ark};
pub use msm::{Bases, BatchTable, Generator, Pace, SparseTable, Sums, Table};

#[cfg(test)]
fn seeded(seed: u64) -> rand_chacha::ChaCha8Rng {
    rand::SeedableRng::seed_from_u64(seed)
}
