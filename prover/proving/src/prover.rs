//! The one interface between the operator and whatever makes its proofs.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use prometheus_client::registry::Registry;
use serde::{Deserialize, Serialize};

use crate::{Job, KeysError, Proof};

/// A proof on its way. The work is queued already, and dropping this withdraws it.
pub type Proving = BoxFuture<'static, Result<Proof, ProveError>>;

/// Makes proofs. Retries are its own business, so every error is final.
pub trait Prover: Send + Sync {
    /// Gives a proof that has been verified against the job's statement.
    fn prove(&self, job: Job) -> Proving;

    /// How many jobs in flight keep it busy just now. More may be handed in, and will wait.
    fn capacity(&self) -> usize;

    /// The workers heard from lately, refused ones too.
    fn workers(&self) -> Vec<WorkerStatus> {
        Vec::new()
    }

    /// Why jobs do not go where they should just now, if they do not.
    fn trouble(&self) -> Option<String> {
        None
    }

    /// Adds its metrics to `registry`.
    fn register_metrics(&self, _registry: &mut Registry) {}

    /// Ends every job, now and later, with [`ProveError::Stopped`]. It does not wait.
    fn shutdown(&self) {}
}

/// Why a job has no proof.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ProveError {
    /// The prover was shut down.
    #[error("proving has stopped")]
    Stopped,
    /// The circuit's key could not be loaded.
    #[error(transparent)]
    Keys(Arc<KeysError>),
    /// The job's inputs do not prove its statement, which is a bug in whoever made the job.
    #[error("a job for circuit {circuit} cannot be proven: {cause}")]
    Unprovable {
        /// The job's circuit.
        circuit: String,
        /// What went wrong. It holds none of the job's values.
        cause: String,
    },
}

impl From<KeysError> for ProveError {
    fn from(error: KeysError) -> Self {
        Self::Keys(Arc::new(error))
    }
}

/// What the operator knows of one worker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerStatus {
    /// The name that the worker gave.
    pub name: String,
    /// How many jobs it proves at once.
    pub threads: u32,
    /// How many it holds now.
    pub busy: u32,
    /// How many of its proofs the operator has taken.
    pub proofs: u64,
    /// Why it was refused, if it was.
    pub refused: Option<String>,
}
