//! The fields of the two curves' coordinates, behind one trait.

use ark_bn254::{Fq, Fq2, Fr, g1, g2};
use ark_ec::CurveConfig;
use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::Field;

use super::{Arithmetic, FQ, Limbs, to_ark};

/// A coordinate of a point.
pub trait Coordinate: Copy + Default + Send + Sync + 'static {
    /// The curve whose points have such coordinates.
    type Curve: SWCurveConfig<ScalarField = Fr>;

    /// From arkworks' form.
    fn from_ark(value: <Self::Curve as CurveConfig>::BaseField) -> Self;
    /// To arkworks' form.
    fn to_ark(self) -> <Self::Curve as CurveConfig>::BaseField;
    /// The lowest limb, for a quick test that is almost always negative.
    fn low_limb(&self) -> u64;

    /// `self + other`.
    fn add(&self, other: &Self, arith: impl Arithmetic) -> Self;
    /// `self − other`.
    fn sub(&self, other: &Self, arith: impl Arithmetic) -> Self;
    /// `−self` if `negate`, else `self`.
    fn negate_if(&self, negate: bool, arith: impl Arithmetic) -> Self;
    /// `self · other`.
    fn mul(&self, other: &Self, arith: impl Arithmetic) -> Self;
    /// `self²`.
    fn square(&self, arith: impl Arithmetic) -> Self;
    /// `self · factor`.
    fn scale(&self, factor: &Base, arith: impl Arithmetic) -> Self;
    /// The fraction `self / denominator` over a denominator in Fq, where inverting is cheapest.
    fn over(&self, denominator: &Self, arith: impl Arithmetic) -> (Self, Base);
}

/// An element of Fq.
#[derive(Clone, Copy, Default)]
pub struct Base(Limbs);

impl Base {
    /// True of every zero below 2p, and of almost nothing else.
    #[inline(always)]
    pub(crate) fn may_be_zero(&self) -> bool {
        self.0[0] == 0 || self.0[0] == FQ.p[0]
    }

    /// Zero has no inverse, and gives zero. Only points off the curve lead there.
    pub(crate) fn invert(&self) -> Self {
        Self::from_ark(self.to_ark().inverse().unwrap_or_default())
    }
}

impl Coordinate for Base {
    type Curve = g1::Config;

    #[inline]
    fn from_ark(value: Fq) -> Self {
        Self(value.0.0)
    }

    #[inline]
    fn to_ark(self) -> Fq {
        to_ark(self.0)
    }

    #[inline(always)]
    fn low_limb(&self) -> u64 {
        self.0[0]
    }

    #[inline(always)]
    fn add(&self, other: &Self, arith: impl Arithmetic) -> Self {
        Self(arith.add(FQ, &self.0, &other.0))
    }

    #[inline(always)]
    fn sub(&self, other: &Self, arith: impl Arithmetic) -> Self {
        Self(arith.sub(FQ, &self.0, &other.0))
    }

    #[inline(always)]
    fn negate_if(&self, negate: bool, arith: impl Arithmetic) -> Self {
        Self(arith.negate_if(FQ, &self.0, negate))
    }

    #[inline(always)]
    fn mul(&self, other: &Self, arith: impl Arithmetic) -> Self {
        Self(arith.mul(FQ, &self.0, &other.0))
    }

    #[inline(always)]
    fn square(&self, arith: impl Arithmetic) -> Self {
        self.mul(self, arith)
    }

    #[inline(always)]
    fn scale(&self, factor: &Base, arith: impl Arithmetic) -> Self {
        self.mul(factor, arith)
    }

    #[inline(always)]
    fn over(&self, denominator: &Self, _: impl Arithmetic) -> (Self, Base) {
        (*self, *denominator)
    }
}

/// An element `a + b·i` of Fq2, with `i² = −1`.
#[derive(Clone, Copy, Default)]
pub struct Quadratic(Base, Base);

/// `a·b + c·d`.
#[inline(always)]
fn mul_add(a: &Base, b: &Base, c: &Base, d: &Base, arith: impl Arithmetic) -> Base {
    Base(arith.mul_add(FQ, &a.0, &b.0, &c.0, &d.0))
}

impl Coordinate for Quadratic {
    type Curve = g2::Config;

    #[inline]
    fn from_ark(value: Fq2) -> Self {
        Self(Base::from_ark(value.c0), Base::from_ark(value.c1))
    }

    #[inline]
    fn to_ark(self) -> Fq2 {
        Fq2::new(self.0.to_ark(), self.1.to_ark())
    }

    #[inline(always)]
    fn low_limb(&self) -> u64 {
        self.0.low_limb()
    }

    #[inline(always)]
    fn add(&self, other: &Self, arith: impl Arithmetic) -> Self {
        Self(self.0.add(&other.0, arith), self.1.add(&other.1, arith))
    }

    #[inline(always)]
    fn sub(&self, other: &Self, arith: impl Arithmetic) -> Self {
        Self(self.0.sub(&other.0, arith), self.1.sub(&other.1, arith))
    }

    #[inline(always)]
    fn negate_if(&self, negate: bool, arith: impl Arithmetic) -> Self {
        Self(
            self.0.negate_if(negate, arith),
            self.1.negate_if(negate, arith),
        )
    }

    /// Four products and two reductions: fewer limb products than Karatsuba's three of each, and
    /// none of its additions.
    #[inline(always)]
    fn mul(&self, other: &Self, arith: impl Arithmetic) -> Self {
        let negated = other.1.negate_if(true, arith);
        Self(
            mul_add(&self.0, &other.0, &self.1, &negated, arith),
            mul_add(&self.0, &other.1, &self.1, &other.0, arith),
        )
    }

    #[inline(always)]
    fn square(&self, arith: impl Arithmetic) -> Self {
        let (sum, difference) = (self.0.add(&self.1, arith), self.0.sub(&self.1, arith));
        let cross = self.0.mul(&self.1, arith);
        Self(sum.mul(&difference, arith), cross.add(&cross, arith))
    }

    #[inline(always)]
    fn scale(&self, factor: &Base, arith: impl Arithmetic) -> Self {
        Self(self.0.mul(factor, arith), self.1.mul(factor, arith))
    }

    #[inline(always)]
    fn over(&self, denominator: &Self, arith: impl Arithmetic) -> (Self, Base) {
        let Self(real, imaginary) = denominator;
        let negated = imaginary.negate_if(true, arith);
        let norm = mul_add(real, real, imaginary, imaginary, arith);
        let times_conjugate = Self(
            mul_add(&self.0, real, &self.1, imaginary, arith),
            mul_add(&self.1, real, &self.0, &negated, arith),
        );
        (times_conjugate, norm)
    }
}
