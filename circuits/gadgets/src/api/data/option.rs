//! Values that may be missing.

use sumac_primitives::{Fr, Type};

use super::{Bool, Data, Var, Variable};
use crate::{api::Reason, builder, gadgets::BoundedWire, request::verdict};

/// `Var<Option<T>>`. It takes one bit more than a `T`, and an absent record reads as none.
///
/// Make one with [`Self::some`], [`Self::none`] or [`Bool::then_some`].
#[derive(Clone, Copy)]
#[must_use]
pub struct Optional<V> {
    is_some: Bool,
    /// Zero unless it is some, so that two nones are equal (clause B9).
    value: V,
}

impl<V: Variable> Optional<V> {
    /// The option that holds `value`.
    pub fn some(value: V) -> Self {
        let is_some = true.into();
        Self { is_some, value }
    }

    /// The option that holds nothing.
    pub fn none() -> Self {
        Self::zero()
    }

    /// Whether it holds a value.
    pub fn is_some(self) -> Bool {
        self.is_some
    }

    /// Whether it holds none.
    pub fn is_none(self) -> Bool {
        !self.is_some
    }

    /// Its value, or else `default`.
    #[track_caller]
    pub fn unwrap_or(self, default: impl Into<V>) -> V {
        self.is_some.select(self.value, default.into())
    }

    /// Its value, or else zero. Free.
    pub fn unwrap_or_zero(self) -> V {
        self.value
    }

    /// Its value, or a rejection for `reason` if it has none.
    #[track_caller]
    pub fn some_or(self, reason: impl Reason) -> V {
        builder::mark();
        verdict::require(self.is_some.0, reason.name());
        self.value
    }
}

impl Bool {
    /// `value` if this is true, otherwise none.
    #[track_caller]
    pub fn then_some<V: Variable>(self, value: V) -> Optional<V> {
        self.select(Optional::some(value), Optional::none())
    }
}

impl<T: Data> Data for Option<T> {
    type Var = Optional<Var<T>>;

    fn describe() -> Type {
        Type::Option(Box::new(T::describe()))
    }

    fn write(&self, leaves: &mut Vec<Fr>) {
        self.is_some().write(leaves);
        match self {
            Some(value) => value.write(leaves),
            None => leaves.extend(T::describe().widths().iter().map(|_| Fr::default())),
        }
    }

    fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
        let (is_some, value) = <(bool, T)>::read(leaves);
        is_some.then_some(value)
    }
}

impl<V: Variable> Variable for Optional<V> {
    type Data = Option<V::Data>;

    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
        (self.is_some, self.value).write_leaves(leaves);
    }

    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
        let (is_some, value) = Variable::read_leaves(leaves);
        Self { is_some, value }
    }
}

impl<T: Data<Var = V>, V: Variable<Data = T>> From<Option<T>> for Optional<V> {
    fn from(value: Option<T>) -> Self {
        Self::constant(value)
    }
}
