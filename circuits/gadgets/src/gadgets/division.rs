//! Quotients, also of products that are wider than the field (clauses B7 and B10).

use num_bigint::BigUint;
use sumac_primitives::{BLOCK_BITS, Fr, power_of_two};

use super::{Bit, BoundedWire, Wire, bounded::product_bits, range_check};
use crate::{
    builder::under,
    check::{Check, WireKind},
};

/// The width of a digit of a long division.
const DIGIT_BITS: u32 = 64;

/// What [`BoundedWire::mul_div`] finds. Quotient and remainder are right if both bits are set, and
/// fit their widths anyway.
pub(crate) struct Ratio {
    pub(crate) quotient: BoundedWire,
    pub(crate) remainder: BoundedWire,
    /// The divisor is not zero.
    pub(crate) defined: Bit,
    /// The quotient has no more bits than were asked for.
    pub(crate) fits: Bit,
}

impl BoundedWire {
    /// Quotient and remainder, and whether the divisor is not zero; if it is, it counts as one.
    /// Assumes widths of at most 128 bits. A row for each bit of `self`, two for each of `divisor`.
    pub(crate) fn divide(self, divisor: Self) -> (Self, Self, Bit) {
        let (divisor, defined) = divisor.or_one();
        let (quotient, remainder) = self.divide_into(divisor, self.bits());
        (quotient, remainder, defined)
    }

    /// `self·factor/divisor`, rounded down, in `bits` bits. Assumes widths of at most 128 bits, and
    /// enforces the exact product of up to 256. About 1,150 rows if all three have 128.
    pub(crate) fn mul_div(self, factor: Self, divisor: Self, bits: u32) -> Ratio {
        let (divisor, defined) = divisor.or_one();
        let (quotient, remainder, fits) =
            if self.bits() + factor.bits() + divisor.bits() > BLOCK_BITS {
                self.long_division(factor, divisor)
            } else if divisor.wire().is(Wire::ONE) {
                (self.times(factor), Bit::FALSE.into(), Bit::TRUE)
            } else {
                let product = self.times(factor);
                let (quotient, remainder) = product.divide_into(divisor, product.bits());
                (quotient, remainder, Bit::TRUE)
            };
        let (quotient, is_narrow) = quotient.narrow(bits);
        Ratio {
            quotient,
            remainder,
            defined,
            fits: fits & is_narrow,
        }
    }

    /// The product is kept as its lowest digit and the rest, so no row comes near the modulus. Two
    /// steps give the quotient's two digits. The bit says that it has no third.
    fn long_division(self, factor: Self, divisor: Self) -> (Self, Self, Bit) {
        let (factor_low, factor_high) = factor.cut(DIGIT_BITS);
        let (last_digit, carry) = self.times(factor_low).cut(DIGIT_BITS);
        let upper = self.times(factor_high).plus(carry);
        let fits = !upper.minus(divisor.above(Bit::FALSE.into())).1;
        let upper = Self::select(fits, upper, Bit::FALSE.into());
        let (high, remainder) = upper.divide_into(divisor, DIGIT_BITS);
        let (low, remainder) = remainder.above(last_digit).divide_into(divisor, DIGIT_BITS);
        (high.above(low), remainder, fits)
    }

    /// This number with one more digit below it. Free.
    fn above(self, digit: Self) -> Self {
        let wire = self.wire() * power_of_two(DIGIT_BITS) + digit.wire();
        Self::assume(wire, self.bits() + DIGIT_BITS)
    }

    /// The same number, or one in place of zero, and whether it was not zero. Two rows.
    fn or_one(self) -> (Self, Bit) {
        let zero = Bit::is_zero(self.wire());
        let wire = self.wire() + zero.wire();
        (Self::assume(wire, self.bits().max(1)), !zero)
    }

    /// Quotient and remainder. Assumes that the divisor is not zero, and has no proof unless the
    /// quotient has at most `bits` bits.
    fn divide_into(self, divisor: Self, bits: u32) -> (Self, Self) {
        let (dividend, divisor, width) = (self.wire(), divisor.wire(), divisor.bits());
        // quotient·divisor + remainder < (quotient + 1)·divisor, so it has the product's width.
        product_bits(bits, width);
        let [n, d] = [dividend, divisor].map(|wire| BigUint::from(wire.value()));
        // A lying prover's divisor may be zero.
        let honest = n / d.max(1_u8.into());
        let quotient = under(Check::QuotientRange, || {
            Self::witness(WireKind::Derived, honest.into(), bits)
        });
        let honest = dividend.value() - quotient.wire().value() * divisor.value();
        let remainder = under(Check::RemainderRange, || {
            Self::witness(WireKind::Derived, honest, width)
        });
        under(Check::Division, || {
            (quotient.wire()).enforce_product(divisor, dividend - remainder.wire());
        });
        under(Check::RemainderBelow, || {
            range_check(divisor - remainder.wire() + -Fr::from(1), width);
        });
        (quotient, remainder)
    }
}
