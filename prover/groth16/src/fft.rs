//! Extends a polynomial's values from the roots of `Xⁿ − 1` to those of `Xⁿ + 1`.
//!
//! Both transforms walk one binary tree of factors. Node `k` is `Xᵐ − w[k]²`, and its children are
//! `X^(m/2) − w[k]` and `X^(m/2) + w[k]`. Node 0 is `Xⁿ − 1` and node 1 is `Xⁿ + 1`. So a block of
//! butterflies needs a single twiddle, and there is no pass to shift to the coset or to reorder:
//! values are in bit-reversed order at both ends.

use ark_bn254::Fr;
use ark_ff::{FftField, Field};
use rayon::prelude::*;
use sumac_msm::{Arithmetic, FR, Limbs};

/// Blocks up to this size stay on one thread, and in its L1 cache.
const SERIAL_SIZE: usize = 1 << 10;

/// The root of unity of an order, the same that snarkjs uses.
pub(crate) fn root_of_unity(order: usize) -> Fr {
    Fr::get_root_of_unity(order as u64).expect("domains are powers of two, at most 2^25")
}

/// `index` with its `log₂ size` bits reversed.
#[inline]
pub(crate) fn bit_reversed(index: usize, size: usize) -> usize {
    index
        .reverse_bits()
        .unbounded_shr(usize::BITS - size.ilog2())
}

/// The twiddles of one size.
pub(crate) struct Fft {
    forward: Vec<Limbs>,
    inverse: Vec<Limbs>,
}

impl Fft {
    pub(crate) fn new(size: usize) -> Self {
        let root = root_of_unity(2 * size);
        Self {
            forward: twiddles(root, size),
            inverse: twiddles(root.pow([4 * size as u64 - 2]), size / 2),
        }
    }

    /// From the values at `ωⁱ`, computes n times the values at `ω^(i + ½)`.
    pub(crate) fn extend(&self, values: &mut [Limbs], arith: impl Arithmetic) {
        self.interpolate(values, 0, arith);
        self.evaluate(values, 1, arith);
    }

    /// From values at a node's roots to coefficients, times the block's size.
    fn interpolate(&self, block: &mut [Limbs], node: usize, arith: impl Arithmetic) {
        let size = block.len();
        if size <= SERIAL_SIZE {
            for level in 1..=size.ilog2() {
                for (child, block) in block.chunks_exact_mut(1 << level).enumerate() {
                    let (low, high) = block.split_at_mut(1 << (level - 1));
                    self.merge(low, high, node * (size >> level) + child, arith);
                }
            }
            return;
        }
        let (low, high) = block.split_at_mut(size / 2);
        rayon::join(
            || self.interpolate(low, 2 * node, arith),
            || self.interpolate(high, 2 * node + 1, arith),
        );
        in_parallel(low, high, |low, high| self.merge(low, high, node, arith));
    }

    /// From coefficients to values at a node's roots.
    fn evaluate(&self, block: &mut [Limbs], node: usize, arith: impl Arithmetic) {
        let size = block.len();
        if size <= SERIAL_SIZE {
            for level in (1..=size.ilog2()).rev() {
                for (child, block) in block.chunks_exact_mut(1 << level).enumerate() {
                    let (low, high) = block.split_at_mut(1 << (level - 1));
                    self.split(low, high, node * (size >> level) + child, arith);
                }
            }
            return;
        }
        let (low, high) = block.split_at_mut(size / 2);
        in_parallel(low, high, |low, high| self.split(low, high, node, arith));
        rayon::join(
            || self.evaluate(low, 2 * node, arith),
            || self.evaluate(high, 2 * node + 1, arith),
        );
    }

    /// From a remainder modulo a node to the remainders modulo its children.
    #[inline(always)]
    fn split(&self, low: &mut [Limbs], high: &mut [Limbs], node: usize, arith: impl Arithmetic) {
        let twiddle = &self.forward[node];
        for (low, high) in low.iter_mut().zip(high) {
            let product = arith.mul(FR, high, twiddle);
            *high = arith.sub(FR, low, &product);
            *low = arith.add(FR, low, &product);
        }
    }

    /// Twice the inverse of [`split`](Self::split).
    #[inline(always)]
    fn merge(&self, low: &mut [Limbs], high: &mut [Limbs], node: usize, arith: impl Arithmetic) {
        let twiddle = &self.inverse[node];
        for (low, high) in low.iter_mut().zip(high) {
            let difference = arith.sub(FR, low, high);
            *low = arith.add(FR, low, high);
            *high = match node {
                0 => difference,
                _ => arith.mul(FR, &difference, twiddle),
            };
        }
    }
}

fn in_parallel(
    low: &mut [Limbs],
    high: &mut [Limbs],
    butterflies: impl Fn(&mut [Limbs], &mut [Limbs]) + Sync,
) {
    let pairs = low
        .par_chunks_mut(SERIAL_SIZE)
        .zip(high.par_chunks_mut(SERIAL_SIZE));
    pairs.for_each(|(low, high)| butterflies(low, high));
}

/// The first `count` powers of `root`, in bit-reversed order.
fn twiddles(root: Fr, count: usize) -> Vec<Limbs> {
    let mut twiddles = vec![Limbs::default(); count];
    let mut power = Fr::ONE;
    for exponent in 0..count {
        twiddles[bit_reversed(exponent, count)] = power.0.0;
        power *= root;
    }
    twiddles
}
