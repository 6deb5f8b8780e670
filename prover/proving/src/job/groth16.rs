//! A Groth16 proof to make.

use sumac_primitives::Fr;
use sumac_primitives::groth16::{BatchJob, CircuitId, MapperJob};

/// A circuit, its private inputs, and the public inputs that the proof must verify against.
#[derive(Clone, PartialEq, Eq)]
pub struct Groth16Job {
    pub(super) size: u16,
    pub(super) inputs: Inputs,
    pub(super) public_inputs: Vec<Fr>,
}

/// The private inputs of a Groth16 job.
#[derive(Clone, PartialEq, Eq)]
pub enum Inputs {
    /// Requests of one method.
    Batch(BatchJob),
    /// Records of an audit.
    Mapper(MapperJob),
}

impl Groth16Job {
    /// The circuit that proves it.
    pub fn circuit(&self) -> CircuitId {
        let size = self.size;
        match self.inputs {
            Inputs::Batch(BatchJob { method, .. }) => CircuitId::Batch { method, size },
            Inputs::Mapper(_) => CircuitId::Mapper { size },
        }
    }

    /// Its private inputs.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// What its proof must verify against, without the constant.
    pub fn public_inputs(&self) -> &[Fr] {
        &self.public_inputs
    }
}
