//! Checked integers with a sign (clause B10).

use std::{marker::PhantomData, ops};

use sumac_primitives::{Fr, Type, low_u128, power_of_two};

use super::{Bool, Data, Uint, Unsigned, Variable, integer::Width, next, uint::shift_factor};
use crate::{
    api::{Failure, Reason},
    builder,
    gadgets::{Bit, BoundedWire, Wire},
    request::verdict,
};

/// `i8`, `i16`, `i32`, `i64` or `i128`.
pub trait Signed: Data<Var = Int<Self>> + Copy + Width {
    /// The unsigned type of the same width.
    type Unsigned: Unsigned;
}

/// `Var<i8>` to `Var<i128>`: an integer with a sign, which never wraps.
///
/// Its operators are those of [`Uint`] and `-x`, at about three times the cost. As in Rust, `/`
/// rounds towards zero, `%` has the sign of the dividend, and `>>` rounds down.
///
/// It is stored in two's complement, so that an absent record reads as 0. Hence **as a key, and in
/// [`precedes`](Variable::precedes), negative numbers come after all others**.
#[derive(Clone, Copy)]
#[must_use]
pub struct Int<T>(BoundedWire, PhantomData<T>);

/// A number as the field has it, where −1 is `p − 1`, and its sign.
#[derive(Clone, Copy)]
struct Number {
    value: Wire,
    is_negative: Bit,
}

impl<T: Signed> Int<T> {
    /// A row for each bit, unless the sign is known.
    fn number(self) -> Number {
        let (_, sign) = self.0.cut(T::BITS - 1);
        Number {
            value: self.0.wire() - sign.wire() * power_of_two(T::BITS),
            // All that lies above the other bits of a leaf.
            is_negative: Bit::assume(sign.wire()),
        }
    }

    /// The absolute value, and whether the number is negative.
    fn magnitude(self) -> (BoundedWire, Bit) {
        let Number { value, is_negative } = self.number();
        let magnitude = is_negative.select(Wire::ZERO - value, value);
        // A leaf with its sign set has all the type's bits, and so has room for 2^(BITS − 1).
        (BoundedWire::at_most(magnitude, self.0.bits()), is_negative)
    }

    /// The leaf of a `value` from `−2^bits` to below `2^bits`, and whether that is all of it.
    /// Assumes that `bits` is at least the type's width.
    fn wrap(value: Wire, bits: u32) -> (Self, Bit) {
        let shifted = BoundedWire::assume(value + power_of_two(bits), bits + 1);
        let (low, upper) = shifted.cut(T::BITS - 1);
        let (sign, high) = upper.cut(1);
        // What lies above the sign is 100…0 for a positive number that fits, 011…1 for a negative.
        let fits = Bit::is_zero(high.wire() + sign.wire() + -power_of_two(bits - T::BITS));
        let leaf = low.wire() + sign.wire() * power_of_two(T::BITS - 1);
        (Self(BoundedWire::assume(leaf, T::BITS), PhantomData), fits)
    }

    /// As [`Self::wrap`], after rejecting the request for `reason` unless the value fits.
    fn checked(value: Wire, bits: u32, reason: &impl Reason) -> Self {
        let (int, fits) = Self::wrap(value, bits);
        verdict::require(fits, reason.name());
        int
    }

    /// The number with a sign and a `magnitude` of at most the type's width.
    fn with_sign(magnitude: BoundedWire, is_negative: Bit, reason: &impl Reason) -> Self {
        let value = is_negative.select(Wire::ZERO - magnitude.wire(), magnitude.wire());
        Self::checked(value, T::BITS, reason)
    }

    /// This number times an unsigned `factor`, and negated if `flip` is set.
    fn scale(self, factor: BoundedWire, flip: Bit, reason: &impl Reason) -> Self {
        let (magnitude, is_negative) = self.magnitude();
        let product = magnitude.mul_div(factor, Bit::TRUE.into(), T::BITS);
        verdict::require(product.fits, reason.name());
        Self::with_sign(product.quotient, is_negative ^ flip, reason)
    }

    /// The sum, or a rejection for `reason` if it does not fit.
    #[track_caller]
    pub fn add_or(self, other: impl Into<Self>, reason: impl Reason) -> Self {
        builder::mark();
        let sum = self.number().value + other.into().number().value;
        Self::checked(sum, T::BITS, &reason)
    }

    /// The difference, or a rejection for `reason` if it does not fit.
    #[track_caller]
    pub fn sub_or(self, other: impl Into<Self>, reason: impl Reason) -> Self {
        builder::mark();
        let difference = self.number().value - other.into().number().value;
        Self::checked(difference, T::BITS, &reason)
    }

    /// The product, or a rejection for `reason` if it does not fit.
    #[track_caller]
    pub fn mul_or(self, other: impl Into<Self>, reason: impl Reason) -> Self {
        builder::mark();
        let (factor, is_negative) = other.into().magnitude();
        self.scale(factor, is_negative, &reason)
    }

    /// Quotient and remainder, for the price of one of them. As in Rust, the least number divided
    /// by −1 overflows.
    #[track_caller]
    pub fn div_rem(self, divisor: impl Into<Self>) -> (Self, Self) {
        builder::mark();
        let [(a, a_sign), (b, b_sign)] = [self, divisor.into()].map(Self::magnitude);
        let ratio = a.mul_div(Bit::TRUE.into(), b, T::BITS);
        verdict::require(ratio.defined, Failure::DivisionByZero.name());
        (
            Self::with_sign(ratio.quotient, a_sign ^ b_sign, &Failure::Overflow),
            Self::with_sign(ratio.remainder, a_sign, &Failure::Overflow),
        )
    }

    /// Whether it is below zero.
    #[track_caller]
    pub fn is_negative(self) -> Bool {
        builder::mark();
        Bool(self.number().is_negative)
    }

    /// The absolute value, which always fits the unsigned type.
    #[track_caller]
    pub fn unsigned_abs(self) -> Uint<T::Unsigned> {
        builder::mark();
        Uint::of(self.magnitude().0)
    }

    /// The same number in another signed type. Narrowing may overflow.
    #[track_caller]
    pub fn cast<U: Signed>(self) -> Int<U> {
        builder::mark();
        let Number { value, is_negative } = self.number();
        if U::BITS < T::BITS {
            return Int::checked(value, T::BITS - 1, &Failure::Overflow);
        }
        let leaf = value + is_negative.wire() * power_of_two(U::BITS);
        Int(BoundedWire::at_most(leaf, U::BITS), PhantomData)
    }

    /// The same number without a sign. It overflows if it is negative, or too large.
    #[track_caller]
    pub fn to_unsigned<U: Unsigned>(self) -> Uint<U> {
        builder::mark();
        Uint::checked(self.0.narrow(U::BITS.min(T::BITS - 1)), Failure::Overflow)
    }

    /// `self ≥ other`.
    #[track_caller]
    pub fn ge(self, other: impl Into<Self>) -> Bool {
        builder::mark();
        let [a, b] = [self, other.into()].map(|side| {
            BoundedWire::assume(side.number().value + power_of_two(T::BITS - 1), T::BITS)
        });
        Bool(a.minus(b).1)
    }

    /// The smaller of the two.
    #[track_caller]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.ge(other).select(other, self)
    }

    #[track_caller]
    fn shift_left(self, places: Uint<u32>) -> Self {
        builder::mark();
        let factor = shift_factor(places, T::BITS);
        self.scale(factor, Bit::FALSE, &Failure::Overflow)
    }

    /// A negative number is shifted with all its bits flipped, which rounds it down.
    #[track_caller]
    fn shift_right(self, places: Uint<u32>) -> Self {
        builder::mark();
        let (divisor, sign) = (shift_factor(places, T::BITS), self.number().is_negative);
        let ones = Wire::constant(power_of_two(T::BITS) - Fr::from(1));
        let flip = |leaf: BoundedWire| {
            BoundedWire::at_most(sign.select(ones - leaf.wire(), leaf.wire()), T::BITS)
        };
        let ratio = flip(self.0).mul_div(Bit::TRUE.into(), divisor, T::BITS);
        Self(flip(ratio.quotient), PhantomData)
    }
}

impl<T: Unsigned> Uint<T> {
    /// The same number with a sign. It overflows if it is too large.
    #[track_caller]
    pub fn to_signed<I: Signed>(self) -> Int<I> {
        builder::mark();
        let (leaf, fits) = self.leaf().narrow(I::BITS - 1);
        verdict::require(fits, Failure::Overflow.name());
        Int(leaf, PhantomData)
    }
}

impl<T: Signed> ops::Neg for Int<T> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        Self::zero() - self
    }
}

macro_rules! signed {
    ($($int:ty: $unsigned:ty),*) => {$(
        impl Width for $int {
            const BITS: u32 = <$int>::BITS;
        }

        impl Signed for $int {
            type Unsigned = $unsigned;
        }

        impl Data for $int {
            type Var = Int<Self>;

            fn describe() -> Type {
                Type::Int(Self::BITS)
            }

            fn write(&self, leaves: &mut Vec<Fr>) {
                leaves.push(self.cast_unsigned().into());
            }

            fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
                leaves.next().map_or(0, low_u128) as Self
            }
        }
    )*};
}

signed!(i8: u8, i16: u16, i32: u32, i64: u64, i128: u128);

integer!(Int, Signed);
