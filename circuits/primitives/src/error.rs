//! Why a value was refused.

/// A value that is malformed, or does not fit where it was put.
///
/// Messages never repeat the value, which may be private.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text that is not an address, or whose checksum fails.
    #[error(
        "not a valid address: it must start with `sumac1` and pass its checksum; copy it again"
    )]
    Address,
    /// Text that is not a code.
    #[error(
        "a code is 1 to 6 ASCII letters, digits, `.`, `-` or `_`, and starts with a letter or digit"
    )]
    Code,
    /// Text that names no hash suite.
    #[error("unknown hash suite: use `mimc` or `poseidon`")]
    Suite,
    /// A list of values of the wrong length for its type.
    #[error("expected {expected} values, found {found}")]
    LeafCount {
        /// How many the type has.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// A value that is too large for its type.
    #[error("value {index} does not fit in {bits} bits")]
    LeafRange {
        /// Its position, from 0.
        index: usize,
        /// The width of its type.
        bits: u32,
    },
    /// A rejection for a reason that the method does not have.
    #[error("the method has no reason number {0}")]
    Reason(u8),
    /// A method number that the program does not have.
    #[error("the program has no method number {0}")]
    Method(u8),
    /// A batch that is empty, or larger than its circuit.
    #[error("a circuit for {size} requests cannot prove {requests}")]
    BatchSize {
        /// The circuit's slots.
        size: usize,
        /// The requests claimed.
        requests: usize,
    },
    /// A schema that breaks a limit or contradicts itself.
    #[error("{0}")]
    Schema(String),
    /// Text that names no backend.
    #[error("unknown backend: use `groth16` or `spartan`")]
    Backend,
    /// A value that fits its leaves, and is still none of its type.
    #[error("a value is not of its type: {0}")]
    Form(&'static str),
}

/// Refuses a schema, unless `holds`.
pub(crate) fn ensure(holds: bool, message: impl FnOnce() -> String) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Schema(message()))
    }
}
