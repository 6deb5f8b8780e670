//! Checked integers.

use std::{marker::PhantomData, ops};

use ark_r1cs_std::fields::fp::FpVar;
use sumac_primitives::{Fr, Type};

use super::{Bool, Data, Variable, next, scalar::import};
use crate::{
    api::{Failure, Reason},
    builder,
    gadgets::{Bit, BoundedWire, low_u128},
    request::verdict,
};

mod sealed {
    pub trait Width {
        const BITS: u32;
    }
}

/// `u8`, `u16`, `u32`, `u64` or `u128`.
pub trait Unsigned: Data<Var = Uint<Self>> + Copy + sealed::Width {}

/// `Var<u8>` to `Var<u128>`: an integer that never wraps.
///
/// `+`, `-`, `*`, `/` and `%` take another variable or a plain number. A result that does not fit
/// rejects the request with [`Failure::Overflow`], and a zero divisor with
/// [`Failure::DivisionByZero`]. Sums, differences and comparisons cost about one constraint for
/// each bit; less, or none, when the operands are known to be narrower than their type.
#[derive(Clone, Copy)]
#[must_use]
pub struct Uint<T>(BoundedWire, PhantomData<T>);

impl<T: Unsigned> Uint<T> {
    /// `leaf`, which fits, after rejecting the request for `reason` unless it is `right`.
    fn checked((leaf, right): (BoundedWire, Bit), reason: impl Reason) -> Self {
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

    /// `self < other`.
    #[track_caller]
    pub fn lt(self, other: impl Into<Self>) -> Bool {
        !self.ge(other)
    }

    /// `self ≤ other`.
    #[track_caller]
    pub fn le(self, other: impl Into<Self>) -> Bool {
        other.into().ge(self)
    }

    /// `self > other`.
    #[track_caller]
    pub fn gt(self, other: impl Into<Self>) -> Bool {
        !self.le(other)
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

    /// The larger of the two.
    #[track_caller]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.ge(other).select(self, other)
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

impl<T: Unsigned> Variable for Uint<T> {
    type Data = T;

    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
        leaves.push(self.0);
    }

    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
        Self(next(leaves), PhantomData)
    }
}

macro_rules! unsigned {
    ($($int:ty),*) => {$(
        impl sealed::Width for $int {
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

impl<T: Unsigned> From<T> for Uint<T> {
    fn from(value: T) -> Self {
        Self::constant(value)
    }
}

macro_rules! operators {
    ($($op:ident $method:ident, $assign:ident $assign_method:ident: |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Unsigned, R: Into<Self>> ops::$op<R> for Uint<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, $b: R) -> Self {
                let $a = self;
                $body
            }
        }

        impl<T: Unsigned, R: Into<Self>> ops::$assign<R> for Uint<T> {
            #[track_caller]
            fn $assign_method(&mut self, other: R) {
                *self = ops::$op::$method(*self, other);
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign: |a, b| a.add_or(b, Failure::Overflow);
    Sub sub, SubAssign sub_assign: |a, b| a.sub_or(b, Failure::Overflow);
    Mul mul, MulAssign mul_assign: |a, b| a.mul_or(b, Failure::Overflow);
    Div div, DivAssign div_assign: |a, b| a.div_rem(b).0;
    Rem rem, RemAssign rem_assign: |a, b| a.div_rem(b).1;
}
