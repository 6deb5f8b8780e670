//! Everything between a circuit and its proof: folders of keys, and the provers that use them.
//!
//! Start with [`Prover`], the one interface that the operator sees, and its [`Job`]. A [`Pool`]
//! proves on this machine, and a [`Cluster`] on [`Worker`]s over NATS. Groth16's [`Keys`] are made
//! by one party or imported from a [`ceremony`], and Spartan's are only the circuits. An auditor
//! holds either against the source with [`check`].
//!
//! This crate is internal to Sumac, and its API may change in any release.

pub mod ceremony;
pub mod check;
mod circuits;
mod difference;
mod job;
mod keys;
mod metrics;
mod nats;
mod pool;
mod prover;
#[cfg(test)]
mod tests;

pub use circuits::{Circuits, Measure};
pub use difference::Difference;
pub use job::{Groth16Job, Inputs, Job, Proof};
pub use keys::{DRAFT_PREFIX, Keys, KeysError, Manifest, Progress};
pub use nats::{Cluster, NatsError, NatsOptions, Worker};
pub use pool::{Pool, PoolOptions};
pub use prover::{ProveError, Prover, Proving, WorkerStatus};

/// Makes text from another process or a stranger's file safe to log or show.
fn plain(text: &str) -> String {
    const MAX_CHARS: usize = 400;
    let shown = |c: char| if matches!(c, ' '..='~') { c } else { '?' };
    text.chars().take(MAX_CHARS).map(shown).collect()
}
