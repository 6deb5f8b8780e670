//! How far a service has come.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use sumac_kvstore::Store;
use sumac_proving::WorkerStatus;
use sumac_trace::{Charter, Hash, PublicKey, ServiceId};

use crate::trace::{self, TraceProgress};
use crate::{Folder, Result};

/// How far a service has come. It counts only what is durable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// The service id.
    pub service: ServiceId,
    /// The program's name.
    pub program: String,
    /// The hash of the release in force.
    pub release: Hash,
    /// The operator's key in force.
    pub operator: PublicKey,
    /// How many entries the governor has made.
    pub amendments: usize,
    /// The last `seq`.
    pub executed: u64,
    /// The `seq` through which every request is proven.
    pub proven: u64,
    /// The last `seq` of the last closed epoch.
    pub audited: u64,
    /// How many requests have no proof yet.
    pub backlog: u64,
    /// How many requests lie beyond the last closed epoch.
    pub unaudited: u64,
    /// How many epochs are closed.
    pub epochs: u64,
    /// The length of the trace.
    pub trace_bytes: u64,
    /// What only a running service can say.
    pub running: Option<Running>,
    /// The workers heard from lately.
    pub workers: Vec<WorkerStatus>,
}

/// The state of a running service.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Running {
    /// Where the public service listens.
    pub listen: SocketAddr,
    /// Whether admission is paused for the governor.
    pub paused: bool,
    /// Why the disk takes no requests, if it takes none.
    pub disk_error: Option<String>,
    /// How many proofs are being made.
    pub jobs: usize,
    /// The audit under way.
    pub audit: Option<AuditStatus>,
}

/// An audit under way.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditStatus {
    /// The epoch.
    pub epoch: u64,
    /// How many of its mappers are in the trace.
    pub mapped: u64,
    /// How many it takes.
    pub mappers: u64,
}

impl Status {
    /// The status that a service's files give. It takes no lock and writes nothing.
    pub fn of_folder(folder: &Folder) -> Result<Self> {
        let chain = trace::replay(folder)?;
        let journal = Store::inspect(&folder.disk, &folder.store())?;
        Ok(Self::new(
            chain.charter(),
            TraceProgress::of(&chain),
            journal.seq,
        ))
    }

    pub(crate) fn new(charter: &Charter, trace: TraceProgress, executed: u64) -> Self {
        Self {
            service: charter.service(),
            program: charter.release().name().to_owned(),
            release: charter.release().hash(),
            operator: charter.operator(),
            amendments: charter.amendments().len(),
            executed,
            proven: trace.proven,
            audited: trace.audited,
            backlog: executed.saturating_sub(trace.proven_count),
            unaudited: executed.saturating_sub(trace.audited),
            epochs: trace.epochs,
            trace_bytes: trace.bytes,
            running: None,
            workers: Vec::new(),
        }
    }
}
