//! From a job's private inputs to its entry in the trace. The public inputs are the operator's own,
//! so no prover has a say in them.

use std::sync::Arc;
use std::time::Instant;

use sumac_circuits::internal::Machine;
use sumac_primitives::groth16::{BatchJob, BatchStatement, MapperJob};
use sumac_primitives::{ExecutedRequest, Fr, Slot};
use sumac_proving::Job;
use sumac_trace::internal::Entry;
use sumac_trace::internal::groth16::{Batch, Mapper, Proof};

use super::blindings::Term;
use super::queues;
use crate::counters::{Counters, Stage};
use crate::jobs::{JobLimit, JobPermit, Turn};
use crate::task::blocking;
use crate::trace::Trace;
use crate::{Error, Result};

/// A request that waits for its proof.
pub(super) struct Request {
    pub(super) executed: ExecutedRequest,
    /// Its public inputs, as a verifier will take them from the trace.
    pub(super) public: Slot,
    pub(super) blinding: Term,
}

pub(super) struct ProofWriter {
    pub(super) machine: Arc<Machine>,
    /// The leaves of the service's parameters.
    pub(super) params: Vec<Fr>,
    pub(super) jobs: Arc<JobLimit>,
    pub(super) trace: Arc<Trace>,
    pub(super) counters: Arc<Counters>,
}

impl ProofWriter {
    pub(super) async fn batch(
        self: Arc<Self>,
        batch: queues::Batch<Request>,
        permit: JobPermit,
        turn: Turn,
    ) -> Result<()> {
        let (method, size, count) = (batch.method, batch.size, batch.items.len() as u16);
        let started = Instant::now();
        let blinding = Term::sum(batch.items.iter().map(|item| &item.blinding));
        let items = batch.items.into_iter();
        let (requests, slots) = items.map(|item| (item.executed, item.public)).unzip();
        let params = self.params.clone();
        let job = BatchJob {
            method,
            params,
            requests,
            blinding,
        };
        let prepare = move |machine: &Machine| {
            let digest = job.digest(&machine.schema().layout, machine.suite());
            let params = job.params.clone();
            let statement = BatchStatement {
                slots,
                params,
                digest,
            };
            let inputs = statement.public_inputs(size).map_err(Error::bug)?;
            Ok((Job::batch(size, job, inputs), digest))
        };
        let (job, digest) = self.compute(Stage::BatchStatement, prepare).await?;
        let proof = self.prove(job, permit).await?;
        self.counters.batch_proven(count, size, started.elapsed());
        tracing::debug!(method, size, count, took = ?started.elapsed(), "proved a batch");
        let batch = Batch {
            method,
            size,
            count,
            digest,
            proof,
        };
        self.append(Entry::Batch(batch), turn).await
    }

    pub(super) async fn mapper(
        self: Arc<Self>,
        size: u16,
        job: MapperJob,
        permit: JobPermit,
        turn: Turn,
    ) -> Result<()> {
        let started = Instant::now();
        let prepare = move |machine: &Machine| {
            let statement = job.statement(&machine.schema().layout, machine.suite());
            Ok((Job::mapper(size, job, statement.public_inputs()), statement))
        };
        let (job, statement) = self.compute(Stage::MapperStatement, prepare).await?;
        let proof = self.prove(job, permit).await?;
        self.counters.mapper_proven(started.elapsed());
        let mapper = Mapper {
            size,
            statement,
            proof,
        };
        self.append(Entry::Mapper(mapper), turn).await
    }

    async fn prove(&self, job: Job, permit: JobPermit) -> Result<Proof> {
        match self.jobs.prove(job, permit).await? {
            sumac_proving::Proof::Groth16(proof) => Ok(proof),
            _ => Err(Error::bug("a Groth16 job got another backend's proof")),
        }
    }

    async fn compute<T: Send + 'static>(
        &self,
        stage: Stage,
        work: impl FnOnce(&Machine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (machine, counters) = (self.machine.clone(), self.counters.clone());
        blocking(move || counters.time(stage, || work(&machine))).await
    }

    async fn append(&self, entry: Entry, turn: Turn) -> Result<()> {
        let append = || self.trace.append(entry);
        turn.take(|| self.counters.time(Stage::Append, append))
            .await
    }
}
