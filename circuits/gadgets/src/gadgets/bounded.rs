//! Wires of known width, and the integer arithmetic that rests on that (clause B7).

use ark_ff::{BigInteger, Field, PrimeField};
use sumac_primitives::{BLOCK_BITS, Fr, bit_range, power_of_two};

use super::{Bit, Wire, range_check, split};
use crate::{
    builder::{self, under},
    check::{Check, WireKind},
};

/// A wire that is below `2^bits` in every witness that satisfies the circuit, even after a
/// rejection. `bits` is often less than its type's width, which saves constraints.
#[derive(Clone, Copy)]
pub struct BoundedWire {
    wire: Wire,
    bits: u32,
}

/// The lowest 128 bits of a field element.
pub(crate) fn low_u128(value: Fr) -> u128 {
    let [low, high, ..] = value.into_bigint().0;
    u128::from(high) << 64 | u128::from(low)
}

impl BoundedWire {
    /// A value of the prover's choice, range-checked. `bits` rows.
    pub(crate) fn witness(kind: WireKind, honest: Fr, bits: u32) -> Self {
        let wire = Wire::witness(kind, honest);
        range_check(wire, bits);
        Self { wire, bits }
    }

    pub(crate) fn constant(value: Fr) -> Self {
        Self {
            wire: Wire::constant(value),
            bits: value.into_bigint().num_bits(),
        }
    }

    /// Takes a wire to have this width. The caller says why it does.
    pub(crate) fn assume(wire: Wire, bits: u32) -> Self {
        Self { wire, bits }
    }

    pub(crate) fn wire(self) -> Wire {
        self.wire
    }

    pub(crate) fn bits(self) -> u32 {
        self.bits
    }

    /// `yes` if `condition` is set, otherwise `no`.
    pub(crate) fn select(condition: Bit, yes: Self, no: Self) -> Self {
        Self {
            wire: condition.select(yes.wire, no.wire),
            bits: yes.bits.max(no.bits),
        }
    }

    /// The exact sum. Assumes widths of at most 128 bits. Free.
    pub(crate) fn plus(self, other: Self) -> Self {
        let carries = self.bits.min(other.bits) > 0;
        Self {
            wire: self.wire + other.wire,
            bits: self.bits.max(other.bits) + u32::from(carries),
        }
    }

    /// The difference, and whether it is right: `self ≥ other`. Assumes widths below a block's.
    /// One row more than the wider has bits.
    pub(crate) fn minus(self, other: Self) -> (Self, Bit) {
        let bits = self.bits.max(other.bits);
        let (wire, at_least) = split(self.wire - other.wire + power_of_two(bits), bits);
        (Self { wire, bits }, at_least)
    }

    /// The exact product. One row.
    pub(crate) fn times(self, other: Self) -> Self {
        Self {
            bits: product_bits(self.bits, other.bits),
            wire: self.wire * other.wire,
        }
    }

    /// The lowest `bits` bits, and whether they are all. Free if the leaf is that narrow already,
    /// otherwise about a row for each bit that it has.
    pub(crate) fn narrow(self, bits: u32) -> (Self, Bit) {
        if self.bits <= bits {
            return (self, Bit::TRUE);
        }
        if self.bits == bits + 1 {
            let (wire, carry) = split(self.wire, bits);
            return (Self { wire, bits }, !carry);
        }
        let honest = bit_range(self.wire.value(), 0, bits);
        let low = under(Check::LowRange, || {
            Self::witness(WireKind::Derived, honest, bits)
        });
        let high = (self.wire - low.wire).over(Wire::constant(power_of_two(bits)));
        under(Check::HighRange, || range_check(high, self.bits - bits));
        (low, Bit::is_zero(high))
    }

    /// Quotient and remainder, and whether the divisor is not zero; if it is, it counts as one.
    /// Assumes widths of at most 128 bits. A row for each bit of `self`, two for each of `divisor`.
    pub(crate) fn divide(self, divisor: Self) -> (Self, Self, Bit) {
        let zero = Bit::is_zero(divisor.wire);
        let (divisor, bits) = (divisor.wire + zero.wire(), divisor.bits.max(1));
        // quotient·divisor + remainder < (quotient + 1)·divisor, so it has the product's width.
        product_bits(self.bits, bits);
        let honest = low_u128(self.wire.value()).checked_div(low_u128(divisor.value()));
        let quotient = under(Check::QuotientRange, || {
            Self::witness(
                WireKind::Derived,
                honest.unwrap_or_default().into(),
                self.bits,
            )
        });
        let honest = self.wire.value() - quotient.wire.value() * divisor.value();
        let remainder = under(Check::RemainderRange, || {
            Self::witness(WireKind::Derived, honest, bits)
        });
        under(Check::Division, || {
            quotient
                .wire
                .enforce_product(divisor, self.wire - remainder.wire)
        });
        under(Check::RemainderBelow, || {
            range_check(divisor - remainder.wire + -Fr::ONE, bits)
        });
        (quotient, remainder, !zero)
    }
}

impl From<Bit> for BoundedWire {
    fn from(bit: Bit) -> Self {
        Self {
            wire: bit.wire(),
            bits: 1,
        }
    }
}

/// The width of a product, which must not wrap around the field.
fn product_bits(a: u32, b: u32) -> u32 {
    if a + b > BLOCK_BITS {
        builder::report(format!(
            "a product of {a} and {b} bits may exceed the field, which holds {BLOCK_BITS}: narrow \
             one side first, as with `.cast::<u64>().cast::<u128>()`"
        ));
    }
    (a + b).min(BLOCK_BITS)
}
