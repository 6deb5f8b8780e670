//! What one proof shows, and all that a prover needs to make it.

use super::{Instance, Part, Point, Seed, Split};
use crate::hash::labels;
use crate::{ExecutedRequest, Fr};

/// "These instances satisfy their part's rows, and `total` holds the sum of their outputs."
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The service id.
    pub service: [u8; 32],
    /// The hash of the release in force.
    pub release: [u8; 32],
    /// The source of the epoch's challenges.
    pub seed: Seed,
    /// The instances' circuit.
    pub part: Part,
    /// The instances, from the entries before the seal.
    pub instances: Vec<Instance>,
    /// `S`.
    pub total: Point,
}

impl Statement {
    /// What the proof's transcript starts from (clause A2).
    pub fn context(&self) -> Vec<u8> {
        let (service, release, part) = (&self.service, &self.release, &self.part.to_bytes());
        [labels::STATEMENT, service, release, &self.seed.0, part].concat()
    }
}

/// A proof to make, of requests, opens or drops. The operator builds the statement itself.
#[derive(Clone, PartialEq, Eq)]
pub struct Job {
    /// What the proof must show.
    pub statement: Statement,
    /// What the instances' vectors are computed from.
    pub inputs: Inputs,
    /// The blinding of each early vector, instance by instance.
    pub blindings: Vec<Fr>,
    /// The blinding of the statement's total.
    pub total_blinding: Fr,
}

/// The private inputs of a [`Job`].
#[derive(Clone, PartialEq, Eq)]
pub enum Inputs {
    /// One request for each instance.
    Requests {
        /// The leaves of the service's parameters.
        params: Vec<Fr>,
        /// The requests, in trace order.
        requests: Vec<ExecutedRequest>,
    },
    /// The slots of the instances, in order. Those past the end of the list are unused.
    Splits(Vec<Split>),
}
