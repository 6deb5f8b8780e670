//! Checked integers.

use std::{marker::PhantomData, ops};

use ark_r1cs_std::fields::fp::FpVar;
use sumac_primitives::{Fr, Type, low_u128, power_of_two};

use super::{Bool, Data, Variable, integer::Width, next, scalar::import};
use crate::{
    api::{Failure, Reason},
    builder,
    gadgets::{Bit, BoundedWire, Wire},
    request::verdict,
};

/// `u8`, `u16`, `u32`, `u64` or `u128`.
pub trait Unsigned: Data<Var = Uint<Self>> + Copy + Width {}

/// What [`Uint::mul_div`] does with a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// Drops it.
    Down,
    /// Takes the next whole number.
    Up,
    /// Takes the nearest whole number, and of two the larger.
    HalfUp,
    /// Takes the nearest whole number, and of two the even one.
    HalfEven,
}

/// `Var<u8>` to `Var<u128>`: an integer that never wraps.
///
/// `+`, `-`, `*`, `/` and `%` take another variable or a plain number. A result that does not fit
/// rejects the request with [`Failure::Overflow`], and a zero divisor with
/// [`Failure::DivisionByZero`]. Sums, differences and comparisons cost about one constraint for
/// each bit; less, or none, when the operands are known to be narrower than their type.
///
/// `<<` and `>>` take a `Var<u32>` or a plain number. Shifting by the type's width or more is an
/// overflow, and so is shifting a set bit out to the left.
#[derive(Clone, Copy)]
#[must_use]
pub struct Uint<T>(BoundedWire, PhantomData<T>);

impl<T: Unsigned> Uint<T> {
    /// The variable for a `leaf` that fits.
    pub(super) fn of(leaf: BoundedWire) -> Self {
        Self(leaf, PhantomData)
    }

    pub(super) fn leaf(self) -> BoundedWire {
        self.0
    }

    /// `leaf`, which fits, after rejecting the request for `reason` unless it is `right`.
    pub(super) fn checked((leaf, right): (BoundedWire, Bit), reason: impl Reason) -> Self {
        verdict::require(right, reason.name());
        Self(leaf, PhantomData)
    }

    /// The sum, or a rejection for `reason` if it does not fit.
    #[track_caller]
    pub fn add_or(self, other: impl Into<Self>, reason: impl Reason) -> Self {
        builder::mark();
        Self::checked(self.0.plus(other.into().0).narrow(T::BITS), reason)
    }

    /// The difference, or a rejection for `reason` if it is negative. This costs half as much as
    /// a comparison and then a subtraction.
    #[track_caller]
    pub fn sub_or(self, other: impl Into<Self>, reason: impl Reason) -> Self {
        builder::mark();
        Self::checked(self.0.minus(other.into().0), reason)
    }

    /// The product, or a rejection for `reason` if it does not fit. The operands may have 253 bits
    /// between them, so one side of a `u128` product must come from a narrower type.
    #[track_caller]
    pub fn mul_or(self, other: impl Into<Self>, reason: impl Reason) -> Self {
        builder::mark();
        Self::checked(self.0.times(other.into().0).narrow(T::BITS), reason)
    }

    /// Quotient and remainder, for the price of one of them. The operands' widths are limited as
    /// in [`Self::mul_or`].
    #[track_caller]
    pub fn div_rem(self, divisor: impl Into<Self>) -> (Self, Self) {
        builder::mark();
        let (quotient, remainder, defined) = self.0.divide(divisor.into().0);
        (
            Self::checked((quotient, defined), Failure::DivisionByZero),
            Self(remainder, PhantomData),
        )
    }

    /// `self·factor/divisor`, rounded once. The product is exact, whatever its size, so only the
    /// result can overflow. For `u128` it costs at most 1,560 constraints.
    ///
    /// ```
    /// # use sumac_circuits::prelude::*;
    /// /// What `amount` costs at a price with 18 decimals.
    /// #[method]
    /// fn cost(_cx: &Cx, amount: Var<u128>, price: Var<u128>) -> Var<u128> {
    ///     amount.mul_div(price, 10_u128.pow(18), Rounding::Up)
    /// }
    /// # let mut sim = Sim::new(Program::new("shop").method::<cost>(), ());
    /// assert_eq!(sim.call("ann", cost(3, 1_500_000_000_000_000_000)), Ok(5));
    /// ```
    #[track_caller]
    pub fn mul_div(
        self,
        factor: impl Into<Self>,
        divisor: impl Into<Self>,
        rounding: Rounding,
    ) -> Self {
        builder::mark();
        let divisor = divisor.into().0;
        let ratio = self.0.mul_div(factor.into().0, divisor, T::BITS);
        verdict::require(ratio.defined, Failure::DivisionByZero.name());
        verdict::require(ratio.fits, Failure::Overflow.name());
        let (quotient, remainder) = (ratio.quotient, ratio.remainder);
        let twice = remainder.plus(remainder);
        let goes_up = match rounding {
            Rounding::Down => return Self::of(quotient),
            Rounding::Up => !Bit::is_zero(remainder.wire()),
            Rounding::HalfUp => twice.minus(divisor).1,
            Rounding::HalfEven => !divisor.minus(twice.plus(quotient.cut(1).0)).1,
        };
        let rounded = quotient.plus(goes_up.into());
        Self::checked(rounded.narrow(T::BITS), Failure::Overflow)
    }

    #[track_caller]
    fn shift_left(self, places: Uint<u32>) -> Self {
        builder::mark();
        let factor = shift_factor(places, T::BITS);
        let product = self.0.mul_div(factor, Bit::TRUE.into(), T::BITS);
        Self::checked((product.quotient, product.fits), Failure::Overflow)
    }

    #[track_caller]
    fn shift_right(self, places: Uint<u32>) -> Self {
        builder::mark();
        let divisor = shift_factor(places, T::BITS);
        Self::of(self.0.mul_div(Bit::TRUE.into(), divisor, T::BITS).quotient)
    }

    /// The same number in another type. Widening is free; narrowing may overflow.
    #[track_caller]
    pub fn cast<U: Unsigned>(self) -> Uint<U> {
        builder::mark();
        Uint::checked(self.0.narrow(U::BITS), Failure::Overflow)
    }

    /// `self ≥ other`.
    #[track_caller]
    pub fn ge(self, other: impl Into<Self>) -> Bool {
        builder::mark();
        Bool(self.0.minus(other.into().0).1)
    }

    /// The smaller of the two.
    #[track_caller]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let least = self.ge(other).select(other, self).0.wire();
        // It is no larger than either.
        Self(
            BoundedWire::assume(least, self.0.bits().min(other.0.bits())),
            PhantomData,
        )
    }

    /// The same number, for an arkworks gadget. Free.
    #[track_caller]
    pub fn to_fp(self) -> FpVar<Fr> {
        builder::mark();
        self.0.wire().to_fp()
    }

    /// A number from an arkworks gadget. It must fit the type: otherwise the request has no
    /// proof, and the server refuses it. Where the method is switched off, it is zero.
    #[track_caller]
    pub fn from_fp(fp: &FpVar<Fr>) -> Self {
        builder::mark();
        import(fp)
    }
}

/// `2^places`, after rejecting the request unless `places` is below `bits`, a power of two.
pub(super) fn shift_factor(places: Uint<u32>, bits: u32) -> BoundedWire {
    let mut rest = Uint::<u32>::checked(places.0.narrow(bits.ilog2()), Failure::Overflow).0;
    let mut factor = Wire::ONE;
    for place in (0..bits.ilog2()).rev() {
        let bit;
        (rest, bit) = rest.cut(place);
        // The bits above this one were cut off before.
        factor = Bit::assume(bit.wire()).select(factor * power_of_two(1 << place), factor);
    }
    BoundedWire::at_most(factor, bits)
}

macro_rules! unsigned {
    ($($int:ty),*) => {$(
        impl Width for $int {
            const BITS: u32 = <$int>::BITS;
        }

        impl Unsigned for $int {}

        impl Data for $int {
            type Var = Uint<Self>;

            fn describe() -> Type {
                Type::Uint(Self::BITS)
            }

            fn write(&self, leaves: &mut Vec<Fr>) {
                leaves.push((*self).into());
            }

            fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
                leaves.next().map_or(0, low_u128) as Self
            }
        }
    )*};
}

unsigned!(u8, u16, u32, u64, u128);

integer!(Uint, Unsigned);
