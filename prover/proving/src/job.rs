//! The one unit of proving work.

use std::fmt;

use sumac_primitives::Fr;
use sumac_primitives::groth16::{BatchJob, CircuitId, MapperJob};

/// One proof to make: a circuit, its private inputs, and the public inputs that the proof must
/// verify against. The operator computes those itself, so no prover has a say in them.
#[derive(Clone, PartialEq, Eq)]
pub struct Job {
    size: u16,
    inputs: Inputs,
    public_inputs: Vec<Fr>,
}

/// The private inputs of a job.
#[derive(Clone, PartialEq, Eq)]
pub enum Inputs {
    /// Requests of one method.
    Batch(BatchJob),
    /// Records of an audit.
    Mapper(MapperJob),
}

/// The two kinds of job, which share every prover fairly.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Batch,
    Mapper,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Batch => "batch",
            Self::Mapper => "mapper",
        }
    }
}

impl Job {
    /// A job for the batch circuit of `job`'s method that has `size` slots.
    pub fn batch(size: u16, job: BatchJob, public_inputs: Vec<Fr>) -> Self {
        Self {
            size,
            inputs: Inputs::Batch(job),
            public_inputs,
        }
    }

    /// A job for the mapper circuit that has `size` slots.
    pub fn mapper(size: u16, job: MapperJob, public_inputs: Vec<Fr>) -> Self {
        Self {
            size,
            inputs: Inputs::Mapper(job),
            public_inputs,
        }
    }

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

    pub(crate) fn kind(&self) -> Kind {
        match self.inputs {
            Inputs::Batch(_) => Kind::Batch,
            Inputs::Mapper(_) => Kind::Mapper,
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("circuit", &self.circuit())
            .finish_non_exhaustive()
    }
}
