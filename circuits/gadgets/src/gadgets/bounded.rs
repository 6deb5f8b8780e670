//! Wires of known width, and the integer arithmetic that rests on that (clause B7).

use ark_ff::{BigInteger, Field, PrimeField};
use sumac_primitives::{BLOCK_BITS, FIELD_BITS, Fr, bit_range, power_of_two};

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

    /// As [`Self::assume`], but a constant gets its own width.
    pub(crate) fn at_most(wire: Wire, bits: u32) -> Self {
        (wire.as_constant()).map_or(Self { wire, bits }, Self::constant)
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

    /// The exact sum. Assumes widths below a block's. Free.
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
        let (low, high) = self.cut(bits);
        match high.bits {
            1 => (low, !Bit::assume(high.wire)),
            _ => (low, Bit::is_zero(high.wire)),
        }
    }

    /// The lowest `bits` bits, and the number above them. Assumes a width of at most a block's: with
    /// more, the parts could add up to the value plus `p`. A row for each bit, unless none is above.
    pub(crate) fn cut(self, bits: u32) -> (Self, Self) {
        if self.bits <= bits {
            return (self, Self::constant(Fr::default()));
        }
        if self.bits == bits + 1 {
            let (wire, carry) = split(self.wire, bits);
            return (Self { wire, bits }, carry.into());
        }
        let honest = bit_range(self.wire.value(), 0, bits);
        let low = under(Check::LowRange, || {
            Self::witness(WireKind::Derived, honest, bits)
        });
        (low, self.above_bits(low))
    }

    /// The number above `low`, which is claimed to be its lowest bits. A row for each of its bits.
    fn above_bits(self, low: Self) -> Self {
        let high = (self.wire - low.wire).over(Wire::constant(power_of_two(low.bits)));
        under(Check::HighRange, || range_check(high, self.bits - low.bits));
        Self::assume(high, self.bits - low.bits)
    }

    /// The lowest bits of any field element, as a number below `p` (clause B11), in leaves of these
    /// widths, the first one highest. Two rows for each bit of the field.
    pub(crate) fn low_bits(wire: Wire, widths: &[u32]) -> Vec<Self> {
        let bits: u32 = widths.iter().sum();
        let mut start = bits;
        let leaf = |width: &u32| {
            start -= width;
            Self::witness(
                WireKind::Derived,
                bit_range(wire.value(), start, *width),
                *width,
            )
        };
        let leaves: Vec<Self> = under(Check::LowRange, || widths.iter().map(leaf).collect());
        let wires = Vec::from_iter(leaves.iter().map(|leaf| leaf.wire));
        let low = Self::assume(Wire::join(&wires, widths), bits);
        let high = Self::assume(wire, FIELD_BITS).above_bits(low);

        // The two parts are subtracted from those of p − 1, and nothing may be left to borrow.
        let last = |start, bits| Self::constant(bit_range(-Fr::ONE, start, bits));
        let borrow = !last(0, bits).minus(low).1;
        let rest = last(bits, high.bits).wire - high.wire - borrow.wire();
        under(Check::BelowModulus, || range_check(rest, high.bits));
        leaves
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
pub(super) fn product_bits(a: u32, b: u32) -> u32 {
    if a + b > BLOCK_BITS {
        builder::report(format!(
            "a product of {a} and {b} bits may exceed the field, which holds {BLOCK_BITS}: narrow \
             one side first, as with `.cast::<u64>().cast::<u128>()`, or use `mul_div`"
        ));
    }
    (a + b).min(BLOCK_BITS)
}
