//! The one unit of proving work, and its outcome.

mod groth16;

use std::fmt;

use sumac_primitives::Fr;
use sumac_primitives::groth16::{BatchJob, CircuitId, MapperJob};
use sumac_primitives::spartan::{self, Part};
use sumac_trace::internal as trace;

pub use self::groth16::{Groth16Job, Inputs};

/// One proof to make: its private inputs, and the statement that it must verify against. The
/// operator computes that itself, so no prover has a say in it.
#[derive(Clone, PartialEq, Eq)]
pub enum Job {
    /// A batch or a mapper.
    Groth16(Box<Groth16Job>),
    /// Requests, opens or drops. The operator proves scans itself.
    Spartan(Box<spartan::Job>),
}

/// What a prover gives, under the backend of its job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // Each is named after its backend.
pub enum Proof {
    Groth16(trace::groth16::Proof),
    Spartan(trace::spartan::Proof),
}

/// The two kinds of job, which share every prover fairly.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Batch,
    /// An audit's work on the state. Spartan's opens and drops count as this.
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
        Self::Groth16(Box::new(Groth16Job {
            size,
            inputs: Inputs::Batch(job),
            public_inputs,
        }))
    }

    /// A job for the mapper circuit that has `size` slots.
    pub fn mapper(size: u16, job: MapperJob, public_inputs: Vec<Fr>) -> Self {
        Self::Groth16(Box::new(Groth16Job {
            size,
            inputs: Inputs::Mapper(job),
            public_inputs,
        }))
    }

    /// A job for the Spartan backend.
    pub fn spartan(job: spartan::Job) -> Self {
        Self::Spartan(Box::new(job))
    }

    /// The job, if it is one for Groth16.
    pub fn as_groth16(&self) -> Option<&Groth16Job> {
        match self {
            Self::Groth16(job) => Some(job),
            Self::Spartan(_) => None,
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        let is_batch = match self {
            Self::Groth16(job) => matches!(job.circuit(), CircuitId::Batch { .. }),
            Self::Spartan(job) => matches!(job.statement.part, Part::Method(_)),
        };
        if is_batch { Kind::Batch } else { Kind::Mapper }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Job");
        match self {
            Self::Groth16(job) => shown.field("circuit", &job.circuit()),
            Self::Spartan(job) => shown.field("part", &job.statement.part),
        };
        shown.finish_non_exhaustive()
    }
}
