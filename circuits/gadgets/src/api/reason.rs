//! Why a request is rejected.

/// A reason to reject a request. Derive it for an enum without fields: clients see the variant's
/// name.
pub trait Reason {
    /// The name that clients see: ASCII letters, digits and `_`.
    fn name(&self) -> &'static str;
}

/// The reasons for which the framework itself rejects a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::Reason)]
#[non_exhaustive]
pub enum Failure {
    /// An integer result is negative, or too large for its type.
    Overflow,
    /// A divisor is zero.
    DivisionByZero,
    /// The request locked or wrote a key on which it already held a lock.
    LockConflict,
    /// A tag to emit or consume is zero.
    ZeroTag,
    /// An index lies past the end of its array.
    OutOfBounds,
}

/// A proven refusal, as a caller sees it. Compare it with `Refusal::TooLow.into()`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("rejected: {0}")]
pub struct Rejection(pub(crate) String);

impl Rejection {
    /// The reason's name.
    pub fn reason(&self) -> &str {
        &self.0
    }
}

impl<R: Reason> From<R> for Rejection {
    fn from(reason: R) -> Self {
        Self(reason.name().to_owned())
    }
}
