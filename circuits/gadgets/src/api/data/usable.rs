//! For the macros: one compiler error for a type that cannot be used, not one for each use.
//!
//! A macro tests its types in one constant, and then names each only through [`Checked`]. If that
//! constant has an error, so have those types, and the compiler says no more about them.

use super::{Data, Variable};

/// Compiles only if `T` is data.
pub const fn is_data<T: Data>() -> bool {
    true
}

/// Compiles only if `V` is a variable.
pub const fn is_variable<V: Variable>() -> bool {
    true
}

/// `T`, once the constant `USABLE` has compiled.
pub type Checked<const USABLE: bool, T> = <Test<USABLE> as Passed<T>>::Type;

/// The outcome of a macro's test.
pub struct Test<const USABLE: bool>;

/// Gives `T` back.
pub trait Passed<T> {
    /// `T`.
    type Type;
}

impl<T> Passed<T> for Test<true> {
    type Type = T;
}
