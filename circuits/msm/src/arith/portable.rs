//! Arithmetic in plain Rust, for every CPU.

use std::array;

use super::{Arithmetic, Limbs, Modulus};

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Arithmetic for Portable {
    #[inline(always)]
    fn add(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs {
        self.sub(m, &wrapping_add(a, b), &m.twice)
    }

    #[inline(always)]
    fn sub(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs {
        let (difference, borrowed) = borrowing_sub(a, b);
        wrapping_add(&difference, &select(borrowed, &m.twice, &[0; 4]))
    }

    #[inline(always)]
    fn negate_if(self, m: &Modulus, a: &Limbs, negate: bool) -> Limbs {
        select(negate, &borrowing_sub(&m.twice, a).0, a)
    }

    #[inline]
    fn mul(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs {
        montgomery(m, [(a, b)])
    }

    #[inline]
    fn mul_add(self, m: &Modulus, a: &Limbs, b: &Limbs, c: &Limbs, d: &Limbs) -> Limbs {
        self.sub(m, &montgomery(m, [(a, b), (c, d)]), &m.twice)
    }
}

/// A sum of one or two products, reduced a limb at a time. The running value stays below 5p,
/// which fits four limbs.
#[inline(always)]
fn montgomery<const N: usize>(m: &Modulus, products: [(&Limbs, &Limbs); N]) -> Limbs {
    let mut sum = [0; 4];
    for limb in 0..4 {
        let mut top = 0;
        for (a, b) in products {
            top += add_multiple(&mut sum, a, b[limb]);
        }
        let quotient = sum[0].wrapping_mul(m.inverse);
        top += add_multiple(&mut sum, &m.p, quotient);
        sum = [sum[1], sum[2], sum[3], top];
    }
    sum
}

/// Adds `a·factor` to `sum`, and returns the fifth limb.
#[inline(always)]
fn add_multiple(sum: &mut Limbs, a: &Limbs, factor: u64) -> u64 {
    let mut carry = 0;
    for (sum, a) in sum.iter_mut().zip(a) {
        (*sum, carry) = a.carrying_mul_add(factor, *sum, carry);
    }
    carry
}

#[inline(always)]
fn wrapping_add(a: &Limbs, b: &Limbs) -> Limbs {
    let (mut sum, mut carry) = ([0; 4], false);
    for limb in 0..4 {
        (sum[limb], carry) = a[limb].carrying_add(b[limb], carry);
    }
    sum
}

#[inline(always)]
fn borrowing_sub(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut difference, mut borrow) = ([0; 4], false);
    for limb in 0..4 {
        (difference[limb], borrow) = a[limb].borrowing_sub(b[limb], borrow);
    }
    (difference, borrow)
}

#[inline(always)]
fn select(condition: bool, yes: &Limbs, no: &Limbs) -> Limbs {
    array::from_fn(|limb| std::hint::select_unpredictable(condition, yes[limb], no[limb]))
}
