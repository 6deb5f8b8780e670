//! Bits, and range checks.

use std::ops;

use ark_ff::{AdditiveGroup, BigInteger, Field, PrimeField};
use ark_relations::gr1cs::LinearCombination;
use sumac_primitives::{FIELD_BITS, Fr, bit_range, fits, power_of_two};

use super::Wire;
use crate::{
    builder::{self, under},
    check::{Check, WireKind},
};

/// A wire that is known to be 0 or 1.
#[derive(Clone, Copy)]
pub(crate) struct Bit(Wire);

impl Bit {
    pub(crate) const FALSE: Self = Self(Wire::ZERO);
    pub(crate) const TRUE: Self = Self(Wire::ONE);

    /// A bit of the prover's choice. One row.
    pub(crate) fn witness(kind: WireKind, honest: bool) -> Self {
        let wire = Wire::witness(kind, if honest { Fr::ONE } else { Fr::ZERO });
        wire.enforce_product(wire, wire);
        Self(wire)
    }

    /// Takes a wire for a bit. The caller says why it is one.
    pub(crate) fn assume(wire: Wire) -> Self {
        Self(wire)
    }

    /// Whether `wire` is zero. Two rows.
    pub(crate) fn is_zero(wire: Wire) -> Self {
        let zero = wire.value() == Fr::ZERO;
        if wire.as_constant().is_some() {
            return Self(Wire::constant(zero.into()));
        }
        let bit = Wire::witness(WireKind::Derived, zero.into());
        let inverse = (Fr::ONE - bit.value()) * wire.value().inverse().unwrap_or_default();
        Wire::witness(WireKind::Inverse, inverse).enforce_product(wire, Wire::ONE - bit);
        wire.enforce_product(bit, Wire::ZERO);
        Self(bit)
    }

    pub(crate) fn wire(self) -> Wire {
        self.0
    }

    pub(crate) fn value(self) -> bool {
        self.0.value() == Fr::ONE
    }

    /// `yes` if the bit is set, otherwise `no`. One row.
    pub(crate) fn select(self, yes: Wire, no: Wire) -> Wire {
        match self.0.as_constant() {
            _ if yes.is(no) => yes,
            Some(bit) if bit == Fr::ZERO => no,
            Some(_) => yes,
            None => (yes - no).mul_add(self.0, no),
        }
    }

    /// `wire` if the bit is set, otherwise zero. One row.
    pub(crate) fn mask(self, wire: Wire) -> Wire {
        wire * self.0
    }

    /// Enforces that `wire` is zero unless the bit is set. One row.
    pub(crate) fn or_zero(self, wire: Wire) {
        wire.enforce_product((!self).0, Wire::ZERO);
    }
}

impl ops::Not for Bit {
    type Output = Self;
    fn not(self) -> Self {
        Self(Wire::ONE - self.0)
    }
}

impl ops::BitAnd for Bit {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        if self.0.is(other.0) {
            self
        } else {
            Self(self.mask(other.0))
        }
    }
}

impl ops::BitXor for Bit {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        Self(self.select((!other).0, other.0))
    }
}

/// Enforces `wire < 2^bits`, in `bits` rows: the lowest bit is what the others leave over, so no
/// row is spent on adding them up. A whole field element needs no check.
pub(crate) fn range_check(wire: Wire, bits: u32) {
    if bits >= FIELD_BITS || wire.as_constant().is_some_and(|value| fits(value, bits)) {
        return;
    }
    if bits == 0 {
        return Bit::FALSE.or_zero(wire);
    }
    let number = wire.value().into_bigint();
    let upper: Vec<Bit> = (1..bits)
        .map(|i| Bit::witness(WireKind::RangeBit, number.get_bit(i as usize)))
        .collect();
    builder::row(|| {
        let upper = (1..)
            .zip(&upper)
            .map(|(i, bit)| bit.0.term(-power_of_two(i)));
        let lowest = LinearCombination(upper.chain([wire.term(Fr::ONE)]).collect());
        let mut less_one = lowest.clone();
        less_one.push(Wire::ONE.term(-Fr::ONE));
        [less_one, lowest, LinearCombination::zero()]
    });
}

/// Splits a wire into its low `bits` bits and the carry above them. Assumes that it is below
/// `2^(bits + 1)`, and that this is a field element. Costs `bits + 1` rows.
pub(crate) fn split(wire: Wire, bits: u32) -> (Wire, Bit) {
    let top = bit_range(wire.value(), bits, 1);
    let carry = match wire.as_constant() {
        Some(_) => Bit(Wire::constant(top)),
        None => under(Check::CarryBit, || {
            Bit::witness(WireKind::Derived, top == Fr::ONE)
        }),
    };
    let low = Wire::sum(&[(Fr::ONE, wire), (-power_of_two(bits), carry.0)]);
    under(Check::LowRange, || range_check(low, bits));
    (low, carry)
}
