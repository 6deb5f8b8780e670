//! Values that are only stored, compared for equality, or handed to arkworks gadgets.

use std::marker::PhantomData;

use ark_r1cs_std::fields::fp::FpVar;
use sumac_primitives::{Address, Blinding, Code, Commitment, Fr, Type};

use super::{Data, Variable, next};
use crate::{
    builder::{self, under},
    check::{Check, WireKind},
    gadgets::{BoundedWire, Wire, enforce_form},
    request::verdict,
};

/// The variable for an enum, an [`Address`], a [`Code`], a [`Commitment`], a [`Blinding`] or an
/// [`Fr`]. It has no arithmetic; see [`Variable`] for what it can do.
#[must_use]
pub struct Scalar<T>(pub(crate) BoundedWire, pub(crate) PhantomData<T>);

impl<T> Clone for Scalar<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Scalar<T> {}

impl<T: Data<Var = Self>> Scalar<T> {
    /// The same value, for an arkworks gadget. Free.
    #[track_caller]
    pub fn to_fp(self) -> FpVar<Fr> {
        builder::mark();
        self.0.wire().to_fp()
    }

    /// A value from an arkworks gadget. As with [`Uint::from_fp`](crate::Uint::from_fp), it must
    /// fit the type.
    #[track_caller]
    pub fn from_fp(fp: &FpVar<Fr>) -> Self {
        builder::mark();
        import(fp)
    }
}

/// The one-leaf variable that equals `fp` where the method is enabled, and is zero elsewhere.
pub(super) fn import<V: Variable>(fp: &FpVar<Fr>) -> V {
    let (foreign, enabled) = (Wire::from_fp(fp), verdict::enabled().wire());
    let leaf = |bits| {
        let honest = foreign.value() * enabled.value();
        let leaf = under(Check::ImportRange, || {
            BoundedWire::witness(WireKind::Derived, honest, bits)
        });
        foreign.enforce_product(enabled, leaf.wire());
        enforce_form(&V::Data::describe(), &[leaf.wire()]);
        leaf
    };
    V::read_leaves(&mut V::Data::describe().widths().into_iter().map(leaf))
}

macro_rules! scalars {
    ($($data:ty: $ty:ident, $from_field:expr;)*) => {$(
        impl Data for $data {
            type Var = Scalar<Self>;

            fn describe() -> Type {
                Type::$ty
            }

            fn write(&self, leaves: &mut Vec<Fr>) {
                leaves.push((*self).into());
            }

            fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
                leaves.next().and_then($from_field).unwrap_or_default()
            }
        }
    )*};
}

scalars! {
    Address: Address, Address::from_field;
    Code: Code, Code::from_field;
    Commitment: Field, |leaf| Some(leaf.into());
    Blinding: Blinding, |leaf| Some(leaf.into());
    Fr: Field, Some;
}

impl<T: Data<Var = Self>> Variable for Scalar<T> {
    type Data = T;

    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
        leaves.push(self.0);
    }

    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
        Self(next(leaves), PhantomData)
    }
}

impl<T: Data<Var = Self>> From<T> for Scalar<T> {
    fn from(value: T) -> Self {
        Self::constant(value)
    }
}
