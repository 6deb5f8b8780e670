//! What the benchmark and its nodes say to each other, a line of JSON at a time.
//!
//! A node first reads a [`Start`], and then [`Ask`]s. It answers each with a `Result<_, String>`,
//! and stops at the end of its input, so that it never outlives the benchmark.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sumac_primitives::groth16::CircuitId;

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) keys: PathBuf,
    pub(super) role: Role,
}

/// What a node does.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Hosts services, and proves for them with a thread on each of this many cores. All else that
    /// it does is held to those cores too.
    Local { cores: usize },
    /// Hosts a service, and leaves all proofs to workers.
    Dispatcher { nats: String },
    /// Proves on one thread for a dispatcher.
    Worker { nats: String },
}

/// Services are named by their folder.
#[derive(Serialize, Deserialize)]
pub(super) enum Ask {
    /// Answer: whether the budget had room.
    BuildTables(CircuitId),
    /// Answer: how many workers are admitted.
    Workers,
    /// Answer: megabytes, since this was last asked.
    PeakMemory,
    /// Answer: a [`Usage`].
    Usage,
    /// Answer: the address.
    Open {
        folder: PathBuf,
        batch_wait: Duration,
        history: bool,
    },
    /// Waits until all that was executed is proven, and under Spartan audited.
    Prove(PathBuf),
    /// Answer: whether the audit balanced.
    Audit(PathBuf),
    /// Answer: the operator's `Status`.
    Status(PathBuf),
    Close(PathBuf),
}

/// What a node has used so far. Times are CPU seconds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Of the whole process.
    pub(crate) cpu: f64,
    /// The bytes that it has sent to the disk, in whole pages.
    pub(crate) written: f64,
    /// Of each stage of the operator's own work, and of the threads that write the `journal`.
    pub(crate) stages: BTreeMap<String, f64>,
}
