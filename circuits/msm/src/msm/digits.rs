//! Scalars as signed digits.

use crate::arith::Limbs;

/// A scalar's 254 bits, and one for the carry that signed digits may leave.
const SCALAR_BITS: usize = 255;

/// The width of a digit, in bits. Digits lie in `−2^(w−1) < d ≤ 2^(w−1)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window(pub(super) usize);

impl Window {
    const WIDEST: usize = 22;

    /// The window with the least `cost`.
    pub(super) fn cheapest(cost: impl Fn(Self) -> usize) -> Self {
        let all = (2..=Self::WIDEST).map(Self);
        all.min_by_key(|&window| cost(window)).unwrap_or(Self(2))
    }

    /// The number of digits of a scalar.
    pub(super) fn digits(self) -> usize {
        SCALAR_BITS.div_ceil(self.0)
    }

    /// The number of magnitudes that a digit other than zero can have.
    pub(super) fn magnitudes(self) -> usize {
        1 << (self.0 - 1)
    }

    /// Calls `visit(position, magnitude − 1, negative)` for each digit that is not zero.
    #[inline(always)]
    pub(super) fn for_each_digit(self, scalar: &Limbs, mut visit: impl FnMut(usize, usize, bool)) {
        if scalar[1] | scalar[2] | scalar[3] == 0 && scalar[0] <= 1 {
            if scalar[0] == 1 {
                visit(0, 0, false);
            }
            return;
        }
        let limbs = [scalar[0], scalar[1], scalar[2], scalar[3], 0];
        let radix = 1 << self.0;
        let mut negative = false;
        for position in 0..self.digits() {
            let (limb, shift) = (position * self.0 / 64 % 4, position * self.0 % 64);
            let bits = (u128::from(limbs[limb + 1]) << 64 | u128::from(limbs[limb])) >> shift;
            let digit = (bits as usize & (radix - 1)) + usize::from(negative);
            negative = digit > radix / 2;
            let magnitude = std::hint::select_unpredictable(negative, radix - digit, digit);
            if magnitude != 0 {
                visit(position, magnitude - 1, negative);
            }
        }
    }
}
