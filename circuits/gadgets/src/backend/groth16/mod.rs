//! The Groth16 backend's two kinds of circuit: batches of requests, and the mappers of an audit.

mod batch;
mod checker;
mod costs;
mod curve;
mod mapper;
mod sample;
mod setkv;
#[cfg(test)]
pub(super) mod tests;

use sumac_primitives::{
    Fr,
    groth16::{BatchJob, CircuitId, MapperJob},
};

pub(super) use self::checker::DigestChecker;
pub use self::costs::primitive_costs;
use self::{batch::Batch, mapper::mapper_job};
use crate::{
    builder::{self, CircuitBuilder, Lies, Mode},
    machine::Machine,
    mistake::Mistake,
    system::{Shape, System},
};

/// Makes the rows and the witnesses of a program's Groth16 circuits.
#[derive(Clone, Copy)]
pub struct Synthesizer<'a>(pub &'a Machine);

/// The inputs of a batch or a mapper.
#[derive(Clone, Copy)]
enum Job<'a> {
    Batch(&'a BatchJob),
    Mapper(&'a MapperJob),
}

impl Synthesizer<'_> {
    /// A circuit's matrices. Any size from 1 will do.
    pub fn shape(self, circuit: CircuitId) -> Result<Shape, Mistake> {
        Ok(self.system(circuit)?.shape)
    }

    fn system(self, circuit: CircuitId) -> Result<System, Mistake> {
        Ok(self.build_empty(circuit)?.into_system())
    }

    /// Every wire of the batch circuit with `size` slots: the constant, public inputs, the rest.
    pub fn batch_witness(self, size: u16, job: &BatchJob) -> Result<Vec<Fr>, Mistake> {
        Ok(self
            .build(Mode::Values, &Lies::new(), size, Job::Batch(job))?
            .assignment())
    }

    /// Every wire of the mapper circuit with `size` slots.
    pub fn mapper_witness(self, size: u16, job: &MapperJob) -> Result<Vec<Fr>, Mistake> {
        Ok(self
            .build(Mode::Values, &Lies::new(), size, Job::Mapper(job))?
            .assignment())
    }

    /// A circuit's rows, from a job with nothing in it.
    fn build_empty(self, circuit: CircuitId) -> Result<CircuitBuilder, Mistake> {
        let build = |job| self.build(Mode::Rows, &Lies::new(), circuit.size(), job);
        match circuit {
            CircuitId::Batch { method, .. } => {
                let (params, requests, blinding) = Default::default();
                build(Job::Batch(&BatchJob {
                    method,
                    params,
                    requests,
                    blinding,
                }))
            }
            CircuitId::Mapper { .. } => build(Job::Mapper(&mapper_job(Vec::new()))),
        }
    }

    fn build(
        self,
        mode: Mode,
        lies: &Lies,
        size: u16,
        job: Job<'_>,
    ) -> Result<CircuitBuilder, Mistake> {
        let (circuit, line, used) = match job {
            Job::Batch(job) => (
                CircuitId::Batch {
                    method: job.method,
                    size,
                },
                self.0.location(job.method),
                job.requests.len(),
            ),
            Job::Mapper(job) => (CircuitId::Mapper { size }, self.0.line(), job.records.len()),
        };
        let inputs = circuit
            .public_inputs(self.0.schema())
            .map_err(|error| Mistake::new(line, error))?;
        let size = usize::from(size);
        if size < used.max(1) {
            return Err(Mistake::new(
                line,
                format!("a circuit of size {size} cannot hold this job"),
            ));
        }
        let built = builder::build(mode, lies, line, inputs, || match job {
            Job::Batch(job) => Batch {
                setting: self.0.setting(),
                schema: self.0.schema(),
                method: &self.0.schema().methods[usize::from(job.method)],
                definition: self.0.definition(job.method),
            }
            .build(size, job),
            Job::Mapper(job) => mapper::build(self.0.setting(), size, job),
        });
        Ok(built?.1)
    }
}
