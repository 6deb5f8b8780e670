//! Truth values.

use std::ops;

use ark_ff::Field;
use ark_r1cs_std::{alloc::AllocVar, boolean::Boolean, fields::fp::FpVar};
use sumac_primitives::{Fr, Type};

use super::{Data, Variable, leaves, next, scalar::import};
use crate::{
    builder,
    gadgets::{Bit, BoundedWire, Wire},
};

/// `Var<bool>`. Combine it with `!`, `&`, `|` and `^`, each at most one constraint.
#[derive(Clone, Copy)]
#[must_use = "a condition does nothing until it is given to `cx.require`, `cx.when` or `select`"]
pub struct Bool(pub(crate) Bit);

impl Bool {
    /// `yes` if this is true, otherwise `no`. One constraint for each field that differs.
    #[track_caller]
    pub fn select<V: Variable>(self, yes: V, no: V) -> V {
        builder::mark();
        let pairs = leaves(yes).into_iter().zip(leaves(no));
        V::read_leaves(&mut pairs.map(|(yes, no)| BoundedWire::select(self.0, yes, no)))
    }

    /// The same truth value, for an arkworks gadget. Two constraints.
    #[track_caller]
    pub fn to_boolean(self) -> Boolean<Fr> {
        builder::mark();
        let boolean = Boolean::new_witness(builder::cs(), || Ok(self.0.value()));
        let boolean = boolean.expect("the wire has a value");
        self.0
            .wire()
            .enforce_product(Wire::ONE, Wire::from_fp(&boolean.clone().into()));
        boolean
    }

    /// A truth value from an arkworks gadget. Two constraints.
    #[track_caller]
    pub fn from_boolean(boolean: &Boolean<Fr>) -> Self {
        builder::mark();
        import(&FpVar::from(boolean.clone()))
    }
}

impl Data for bool {
    type Var = Bool;

    fn describe() -> Type {
        Type::Bool
    }

    fn write(&self, leaves: &mut Vec<Fr>) {
        leaves.push((*self).into());
    }

    fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
        leaves.next() == Some(Fr::ONE)
    }
}

impl Variable for Bool {
    type Data = bool;

    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
        leaves.push(self.0.into());
    }

    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
        // Whoever reads a `bool` supplies a leaf of one bit.
        Self(Bit::assume(next(leaves).wire()))
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self::constant(value)
    }
}

impl ops::Not for Bool {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl ops::BitAnd for Bool {
    type Output = Self;

    #[track_caller]
    fn bitand(self, other: Self) -> Self {
        builder::mark();
        Self(self.0 & other.0)
    }
}

impl ops::BitOr for Bool {
    type Output = Self;

    #[track_caller]
    fn bitor(self, other: Self) -> Self {
        self.select(true.into(), other)
    }
}

impl ops::BitXor for Bool {
    type Output = Self;

    #[track_caller]
    fn bitxor(self, other: Self) -> Self {
        self.select(!other, other)
    }
}
