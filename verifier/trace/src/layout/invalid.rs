//! The error of the registry's and the dictionary's layouts, which breaks no rule of a trace.

use std::fmt;

use crate::rule::Violation;

/// Bytes, a text or an argument that is not what it must be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl Invalid {
    #[doc(hidden)]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

#[doc(hidden)]
impl From<Violation> for Invalid {
    fn from(violation: Violation) -> Self {
        Self::new(violation.detail())
    }
}

/// Refuses with `otherwise`, unless a condition `holds`.
pub fn ensure(holds: bool, otherwise: impl fmt::Display) -> Result<(), Invalid> {
    holds.then_some(()).ok_or_else(|| Invalid::new(otherwise))
}
