//! Plain values, and the variables that stand for them in a method.

#[macro_use]
mod integer;

mod array;
mod boolean;
mod int;
mod option;
mod scalar;
mod string;
mod uint;
pub(crate) mod usable;

use sumac_primitives::{BLOCK_BITS, Fr, Member, Packing, Type};

pub use self::{
    array::Array,
    boolean::Bool,
    int::{Int, Signed},
    option::Optional,
    scalar::Scalar,
    string::{ByteString, Bytes, ParseError, Text},
    uint::{Rounding, Uint, Unsigned},
};
use crate::{
    builder,
    gadgets::{Bit, BoundedWire, Wire, pack},
};

/// The variable that stands for a `T` inside a method.
///
/// `Var<bool>` is [`Bool`], `Var<u64>` is [`Uint<u64>`](crate::Uint), `Var<(A, B)>` is
/// `(Var<A>, Var<B>)`, and for a derived `Lot` it is `LotVar`, with a variable for each field.
pub type Var<T> = <T as Data>::Var;

/// A type that can be an argument, a result, a key or a record.
///
/// `bool`, `u8` to `u128`, `i8` to `i128`, [`Address`](crate::Address), [`Code`](crate::Code),
/// [`Bytes`], [`Text`], [`LongKey`](crate::LongKey), [`Commitment`](crate::Commitment),
/// [`Blinding`](crate::Blinding) and [`Fr`] are data, and so are options, tuples and arrays of data.
/// Derive it for a struct, or for an enum without fields; it cannot be implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a Sumac program",
    label = "this is not `Data`",
    note = "for a struct or an enum of your own, add `#[derive(Data)]`",
    note = "use `Text<N>` for a string, an array for a `Vec`, `u32` or `u64` for a `usize`, and a \
            whole number of the smallest unit for a float"
)]
pub trait Data: Sized {
    /// See [`Var`].
    type Var: Variable<Data = Self>;

    #[doc(hidden)]
    fn describe() -> Type;

    #[doc(hidden)]
    fn write(&self, leaves: &mut Vec<Fr>);

    #[doc(hidden)]
    fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self;
}

/// What every variable can do.
///
/// A variable has no value that a method could branch on, so it has no `==` or `<` either:
///
/// ```compile_fail,E0369
/// # use sumac_circuits::prelude::*;
/// #[method]
/// fn check(cx: &Cx, a: Var<u64>, b: Var<u64>) {
///     a == b;
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a variable",
    label = "a method takes and returns variables",
    note = "write `Var<T>` for the variable that stands for a `T`, and `value.into()` for a constant"
)]
pub trait Variable: Copy {
    /// The type of the values that it stands for.
    type Data: Data<Var = Self>;

    #[doc(hidden)]
    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>);

    #[doc(hidden)]
    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self;

    /// The variable that is `value` for every request.
    fn constant(value: Self::Data) -> Self {
        Self::read_leaves(&mut leaves_of(&value).into_iter().map(BoundedWire::constant))
    }

    /// Zero, `false`, or a struct of those: what an absent record reads as.
    fn zero() -> Self {
        Self::read_leaves(&mut std::iter::repeat(BoundedWire::constant(Fr::default())))
    }

    /// Whether the two are equal. Two constraints for every 253 bits.
    #[track_caller]
    fn equals(self, other: impl Into<Self>) -> Bool {
        builder::mark();
        let packing = Packing::new(&Self::Data::describe().widths(), BLOCK_BITS);
        let [a, b] = [self, other.into()].map(|side| pack(&packing, &wires(side)));
        Bool(
            a.into_iter()
                .zip(b)
                .fold(Bit::TRUE, |all, (a, b)| all & Bit::is_zero(a - b)),
        )
    }

    /// Whether it equals [`Self::zero`].
    #[track_caller]
    fn is_zero(self) -> Bool {
        self.equals(Self::zero())
    }

    /// Whether it comes strictly before `other` in the order of a table's keys: by its first
    /// field, then its second, and so on. The type may have 252 bits, and each costs a constraint.
    #[track_caller]
    fn precedes(self, other: Self) -> Bool {
        builder::mark();
        let widths = Self::Data::describe().widths();
        let bits: u32 = widths.iter().sum();
        if bits >= BLOCK_BITS {
            builder::report(format!("a type of {bits} bits is too wide to put in order"));
            return Bool::zero();
        }
        // Each leaf fits its width, so the whole fits their sum.
        let [a, b] =
            [self, other].map(|side| BoundedWire::assume(Wire::join(&wires(side), &widths), bits));
        Bool(!a.minus(b).1)
    }
}

pub(crate) fn leaves_of(value: &impl Data) -> Vec<Fr> {
    let mut leaves = Vec::new();
    value.write(&mut leaves);
    leaves
}

pub(crate) fn from_leaves<T: Data>(leaves: impl IntoIterator<Item = Fr>) -> T {
    T::read(&mut leaves.into_iter())
}

pub(crate) fn leaves(variable: impl Variable) -> Vec<BoundedWire> {
    let mut leaves = Vec::new();
    variable.write_leaves(&mut leaves);
    leaves
}

/// A variable's wires, each known to fit its width in the variable's type.
pub(crate) fn wires<V: Variable>(variable: V) -> Vec<Wire> {
    let (leaves, widths) = (leaves(variable), V::Data::describe().widths());
    if leaves.len() != widths.len() || leaves.iter().zip(widths).any(|(leaf, w)| leaf.bits() > w) {
        builder::report("a variable does not fit its type: derive `Data`, and do not implement it");
    }
    leaves.into_iter().map(BoundedWire::wire).collect()
}

/// The next leaf of a value that is being read. Derived code asks for no more than there are.
pub(crate) fn next(leaves: &mut dyn Iterator<Item = BoundedWire>) -> BoundedWire {
    leaves
        .next()
        .unwrap_or(BoundedWire::constant(Fr::default()))
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "`()` has no parts")]
        impl<$($part: Data),*> Data for ($($part,)*) {
            type Var = ($(Var<$part>,)*);

            fn describe() -> Type {
                Type::Struct(vec![$(Member::new(stringify!($index), $part::describe())),*])
            }

            fn write(&self, leaves: &mut Vec<Fr>) {
                $(self.$index.write(leaves);)*
            }

            fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
                ($($part::read(leaves),)*)
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "`()` has no parts")]
        impl<$($part: Variable),*> Variable for ($($part,)*) {
            type Data = ($($part::Data,)*);

            fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
                $(self.$index.write_leaves(leaves);)*
            }

            fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
                ($($part::read_leaves(leaves),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

impl<T: Data, const N: usize> Data for [T; N] {
    type Var = [Var<T>; N];

    fn describe() -> Type {
        Type::Array(Box::new(T::describe()), N)
    }

    fn write(&self, leaves: &mut Vec<Fr>) {
        self.iter().for_each(|element| element.write(leaves));
    }

    fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
        std::array::from_fn(|_| T::read(leaves))
    }
}

impl<V: Variable, const N: usize> Variable for [V; N] {
    type Data = [V::Data; N];

    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
        self.iter().for_each(|element| element.write_leaves(leaves));
    }

    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
        std::array::from_fn(|_| V::read_leaves(leaves))
    }
}
