//! Field elements in a circuit.

use std::ops;

use ark_ff::{AdditiveGroup, Field};
use ark_r1cs_std::fields::fp::{AllocatedFp, FpVar};
use ark_relations::gr1cs::{LinearCombination, Variable};
use sumac_primitives::{Fr, power_of_two};

use crate::{builder, check::WireKind};

/// A field element, with nothing known of its range. Sums are free; a product costs one row,
/// unless a factor is constant.
#[derive(Clone, Copy)]
pub(crate) struct Wire {
    value: Fr,
    /// `None` for a constant.
    variable: Option<Variable>,
}

impl Wire {
    pub(crate) const ZERO: Self = Self::constant(Fr::ZERO);
    pub(crate) const ONE: Self = Self::constant(Fr::ONE);

    pub(crate) const fn constant(value: Fr) -> Self {
        Self {
            value,
            variable: None,
        }
    }

    /// A private wire that nothing constrains yet.
    pub(crate) fn witness(kind: WireKind, honest: Fr) -> Self {
        let (variable, value) = builder::witness(kind, honest);
        Self {
            value,
            variable: Some(variable),
        }
    }

    /// The public input at `index`.
    pub(crate) fn input(index: usize, value: Fr) -> Self {
        Self {
            value,
            variable: Some(builder::input(index, value)),
        }
    }

    pub(crate) fn value(self) -> Fr {
        self.value
    }

    pub(crate) fn as_constant(self) -> Option<Fr> {
        self.variable.is_none().then_some(self.value)
    }

    /// Whether the two are one wire, and so equal in every run.
    pub(crate) fn is(self, other: Self) -> bool {
        self.variable == other.variable && (self.variable.is_some() || self.value == other.value)
    }

    /// `weight·self`, as a term of a linear combination.
    pub(crate) fn term(self, weight: Fr) -> (Fr, Variable) {
        self.variable.map_or_else(
            || (weight * self.value, Variable::One),
            |wire| (weight, wire),
        )
    }

    /// `Σ weight·wire`.
    pub(crate) fn sum(terms: &[(Fr, Self)]) -> Self {
        let live = || {
            terms
                .iter()
                .filter(|(weight, wire)| *weight != Fr::ZERO && !wire.is(Self::ZERO))
        };
        // arkworks gives a lone wire back under its own name only when it builds matrices. Doing
        // so here keeps `is` the same in both modes.
        if let (Some((weight, only)), None) = (live().next(), live().nth(1))
            && *weight == Fr::ONE
        {
            return *only;
        }
        let scaled = |(weight, wire): &(Fr, Self)| match *weight {
            weight if weight == Fr::ONE => wire.value,
            weight => wire.value * weight,
        };
        let variable = live().any(|(_, wire)| wire.variable.is_some()).then(|| {
            builder::combination(|| LinearCombination(live().map(|(w, x)| x.term(*w)).collect()))
        });
        Self {
            value: live().map(scaled).sum(),
            variable,
        }
    }

    /// The number whose digits are `leaves`, the first one highest. It orders as they do if each
    /// fits its width and the widths add up to less than the field's.
    pub(crate) fn join(leaves: &[Self], widths: &[u32]) -> Self {
        let append = |high: Self, (leaf, width): (&Self, &u32)| high * power_of_two(*width) + *leaf;
        leaves.iter().zip(widths).fold(Self::ZERO, append)
    }

    /// Enforces `self·factor = product`: one row, even on constants, which arkworks would pass.
    pub(crate) fn enforce_product(self, factor: Self, product: Self) {
        builder::row(|| [self, factor, product].map(|x| LinearCombination(vec![x.term(Fr::ONE)])));
    }

    /// `self·factor + addend`, on a wire of its own so that later rows stay short.
    pub(crate) fn mul_add(self, factor: Self, addend: Self) -> Self {
        match (self.as_constant(), factor.as_constant()) {
            (Some(weight), _) => Self::sum(&[(weight, factor), (Fr::ONE, addend)]),
            (_, Some(weight)) => Self::sum(&[(weight, self), (Fr::ONE, addend)]),
            _ => {
                let result =
                    Self::witness(WireKind::Derived, self.value * factor.value + addend.value);
                builder::row(|| {
                    let product = vec![result.term(Fr::ONE), addend.term(-Fr::ONE)];
                    [
                        vec![self.term(Fr::ONE)],
                        vec![factor.term(Fr::ONE)],
                        product,
                    ]
                    .map(LinearCombination)
                });
                result
            }
        }
    }

    /// `self/divisor`. Assumes that the divisor is not zero: 0/0 would be left free. One row.
    pub(crate) fn over(self, divisor: Self) -> Self {
        let inverse = divisor.value.inverse().unwrap_or_default();
        if divisor.variable.is_none() {
            return self * inverse;
        }
        let quotient = Self::witness(WireKind::Derived, self.value * inverse);
        divisor.enforce_product(quotient, self);
        quotient
    }

    /// Makes the public input at `index` equal to `self·factor`. One row.
    pub(crate) fn publish_product(self, factor: Self, index: usize) {
        self.enforce_product(factor, Self::input(index, self.value * factor.value));
    }

    /// The same wire, for an arkworks gadget. A constant becomes a variable too, since those
    /// gadgets do not enforce anything on constants.
    pub(crate) fn to_fp(self) -> FpVar<Fr> {
        let constant = || builder::combination(|| LinearCombination(vec![self.term(Fr::ONE)]));
        let variable = self.variable.unwrap_or_else(constant);
        FpVar::Var(AllocatedFp::new(Some(self.value), variable, builder::cs()))
    }

    /// An arkworks variable. Its name differs between modes, so it must be copied to a wire of
    /// our own before anything compares it with [`Self::is`].
    pub(crate) fn from_fp(fp: &FpVar<Fr>) -> Self {
        match fp {
            FpVar::Constant(value) => Self::constant(*value),
            FpVar::Var(fp) => Self {
                value: fp.value().unwrap_or_default(),
                variable: Some(fp.variable),
            },
        }
    }
}

impl ops::Add for Wire {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::sum(&[(Fr::ONE, self), (Fr::ONE, other)])
    }
}

impl ops::Add<Fr> for Wire {
    type Output = Self;
    fn add(self, constant: Fr) -> Self {
        self + Self::constant(constant)
    }
}

impl ops::Sub for Wire {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::sum(&[(Fr::ONE, self), (-Fr::ONE, other)])
    }
}

impl ops::Mul<Fr> for Wire {
    type Output = Self;
    fn mul(self, weight: Fr) -> Self {
        Self::sum(&[(weight, self)])
    }
}

impl ops::Mul for Wire {
    type Output = Self;
    fn mul(self, factor: Self) -> Self {
        self.mul_add(factor, Self::ZERO)
    }
}
