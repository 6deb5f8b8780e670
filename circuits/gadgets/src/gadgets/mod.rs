//! The R1CS forms of the primitives. Each says what it assumes, what it enforces and what it costs.

mod bit;
mod bounded;
mod division;
mod form;
mod hash;
mod wire;

pub(crate) use bit::{Bit, range_check, split};
pub use bounded::BoundedWire;
pub(crate) use form::enforce_form;
pub(crate) use hash::{Hasher, pack};
pub(crate) use wire::Wire;
