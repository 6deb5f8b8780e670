//! Replicated shares, and all that a party can do to them alone (clause O1).

use std::fmt;
use std::ops::{BitXor, Range};

use rand::RngCore;

/// A party's view of the secret bytes s₀ ⊕ s₁ ⊕ s₂. Party i has sᵢ, as the previous party does, and
/// then sᵢ₊₁, as the next one does. The two are equally long.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Shared(pub [Vec<u8>; 2]);

/// A shared bit. Each share fills a byte, so that it masks without a branch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bit([u8; 2]);

impl Shared {
    /// So many zeros.
    pub fn zeros(length: usize) -> Self {
        Self([vec![0; length], vec![0; length]])
    }

    /// Deals a secret to parties 0, 1 and 2.
    pub fn split(secret: &[u8], rng: &mut impl RngCore) -> [Self; 3] {
        let mut shares = [(); 3].map(|()| secret.to_vec());
        let [first, second, last] = &mut shares;
        for share in [first, second] {
            rng.fill_bytes(share);
            xor(last, share);
        }
        [0, 1, 2].map(|i| Self([shares[i].clone(), shares[(i + 1) % 3].clone()]))
    }

    /// The secret, from this view and that of the next party.
    #[cfg(test)]
    pub(crate) fn join(&self, next: &Self) -> Vec<u8> {
        let mut secret = xored(&self.0[0], &self.0[1]);
        xor(&mut secret, &next.0[1]);
        secret
    }

    /// The secret's length in bytes.
    pub fn len(&self) -> usize {
        self.0[0].len()
    }

    /// Whether it has no byte.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Applies a function that is linear over XOR to the secret.
    pub fn map(&self, linear: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        Self([linear(&self.0[0]), linear(&self.0[1])])
    }

    /// Some of its bytes.
    pub fn slice(&self, range: Range<usize>) -> Self {
        self.map(|share| share[range.clone()].to_vec())
    }

    /// Appends another secret.
    pub fn extend(&mut self, other: &Self) {
        self.extend_from(other, 0..other.len());
    }

    pub(crate) fn extend_from(&mut self, other: &Self, range: Range<usize>) {
        for (share, more) in self.0.iter_mut().zip(&other.0) {
            share.extend_from_slice(&more[range.clone()]);
        }
    }

    /// XORs `other` into the bytes from `offset` on.
    pub(crate) fn xor_at(&mut self, offset: usize, other: &Self) {
        for (share, more) in self.0.iter_mut().zip(&other.0) {
            xor(&mut share[offset..], more);
        }
    }

    /// Bits count from the lowest of the first byte.
    pub(crate) fn bit(&self, index: usize) -> Bit {
        let mask = |share: &Vec<u8>| (share[index / 8] >> (index % 8) & 1).wrapping_neg();
        Bit(self.0.each_ref().map(mask))
    }

    pub(crate) fn xor_bit(&mut self, index: usize, bit: Bit) {
        for (share, mask) in self.0.iter_mut().zip(bit.0) {
            share[index / 8] ^= mask & 1 << (index % 8);
        }
    }

    /// This party's term of the AND with `other`.
    pub(crate) fn and_term(&self, other: &Self) -> Vec<u8> {
        let ([x0, x1], [y0, y1]) = (&self.0, &other.0);
        let factors = x0.iter().zip(x1).zip(y0.iter().zip(y1));
        (factors.map(|((x0, x1), (y0, y1))| x0 & (y0 ^ y1) ^ x1 & y0)).collect()
    }
}

impl BitXor for &Shared {
    type Output = Shared;

    fn bitxor(self, other: Self) -> Shared {
        let mut sum = self.clone();
        sum.xor_at(0, other);
        sum
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared({} bytes)", self.len())
    }
}

impl Bit {
    /// A secret byte, all of whose bits are this one.
    pub(crate) fn byte(self) -> Shared {
        Shared(self.0.map(|share| vec![share]))
    }

    /// Adds to `sum` this party's term of the product with the bytes of `value` from `offset` on.
    pub(crate) fn add_product(self, value: &Shared, offset: usize, sum: &mut [u8]) {
        let ([x0, x1], [y0, y1]) = (self.0, &value.0);
        for (sum, (y0, y1)) in sum.iter_mut().zip(y0[offset..].iter().zip(&y1[offset..])) {
            *sum ^= (x0 ^ x1) & y0 ^ x0 & y1;
        }
    }

    /// This party's term of `yes` if the bit is set, and of `no` otherwise.
    pub(crate) fn select_term(self, yes: &Shared, no: &Shared) -> Vec<u8> {
        let mut term = no.0[0].clone();
        self.add_product(&(yes ^ no), 0, &mut term);
        term
    }
}

impl BitXor for Bit {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

/// XORs `other` into the start of `bytes`.
#[inline(always)]
pub(crate) fn xor(bytes: &mut [u8], other: &[u8]) {
    for (byte, other) in bytes.iter_mut().zip(other) {
        *byte ^= other;
    }
}

pub(crate) fn xored(first: &[u8], second: &[u8]) -> Vec<u8> {
    first.iter().zip(second).map(|(a, b)| a ^ b).collect()
}
