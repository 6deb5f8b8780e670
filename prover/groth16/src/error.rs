//! What can be wrong with a circuit, a key or a witness.

/// Matrices that do not form a constraint system.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CircuitError {
    /// The matrices differ in height.
    #[error("the matrices A, B and C have {0:?} rows, but each needs one row for each constraint")]
    UnevenMatrices([usize; 3]),
    /// The wires do not cover the constant and the public inputs.
    #[error("{wires} wires cannot hold the constant and {public_inputs} public inputs")]
    TooFewWires {
        /// The number of wires given.
        wires: usize,
        /// The number of public inputs given.
        public_inputs: usize,
    },
    /// A term names a wire that does not exist.
    #[error("constraint {row} uses wire {wire}, which the circuit does not have")]
    UnknownWire {
        /// The constraint, from 0.
        row: usize,
        /// The wire that it names.
        wire: usize,
    },
    /// The circuit is larger than the engine can index.
    #[error("the circuit has more than {limit} {what}; split it into smaller circuits")]
    TooLarge {
        /// What there are too many of.
        what: &'static str,
        /// How many there may be.
        limit: usize,
    },
}

/// A key that cannot be read, or must not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The bytes are not a key.
    #[error("the key file is damaged: {0}; copy or make it again")]
    Malformed(&'static str),
    /// The file has a version that this release does not know.
    #[error("the key file has version {0}, which this release cannot read; upgrade Sumac")]
    UnknownVersion(u32),
    /// The key was made for other constraints.
    #[error("the key belongs to another circuit: {0}; make it from this circuit's .r1cs file")]
    WrongCircuit(&'static str),
    /// No honest setup gives these points.
    #[error("the key is invalid: {0}; check it with `snarkjs zkey verify`")]
    Inconsistent(&'static str),
    /// The key's secrets are known to everyone.
    #[error(
        "anyone could forge proofs under this key: {0}; \
         each phase of the ceremony needs at least one contribution"
    )]
    Degenerate(&'static str),
}

/// A witness that has no proof. The messages name no value, as witnesses are secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProveError {
    /// The witness does not have one value for each wire.
    #[error("the witness has {found} values, but the circuit has {expected} wires")]
    WitnessLength {
        /// The circuit's wires.
        expected: usize,
        /// The witness's values.
        found: usize,
    },
    /// The witness does not start with 1.
    #[error("the witness must start with the constant 1")]
    MissingConstant,
    /// The witness violates a constraint.
    #[error("the witness does not satisfy constraint {row}")]
    Unsatisfied {
        /// The first constraint that fails, from 0.
        row: usize,
    },
}
