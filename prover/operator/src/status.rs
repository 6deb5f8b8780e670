//! How far a service has come.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sumac_client::internal::params_to_json;
use sumac_kvstore::Store;
use sumac_primitives::Backend;
use sumac_proving::WorkerStatus;
use sumac_trace::{Charter, Hash, PublicKey, RegistryId, ServiceId};

use crate::role::Role;
use crate::trace::{self, TraceProgress};
use crate::{ClockJump, Damage, Folder, Result};

/// How far a service has come. It counts only what is durable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// The service id.
    pub service: ServiceId,
    /// The program's name.
    pub program: String,
    /// The proof system.
    #[serde(default)]
    pub backend: Backend,
    /// The parameters of the genesis, by name.
    #[serde(default)]
    pub params: Map<String, Value>,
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
    /// Whether it runs.
    #[serde(default)]
    pub state: State,
    /// What only a running service can say.
    pub running: Option<Running>,
    /// The workers heard from lately.
    pub workers: Vec<WorkerStatus>,
}

/// Whether a folder is served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// A server answers. One of the first release does so without saying this.
    #[default]
    Running,
    /// A process serves the folder, and takes no calls: it is starting or stopping.
    Starting,
    /// A process serves the folder, and does not answer.
    Unresponsive,
    /// No process serves it.
    Stopped,
    /// It is a mirror, which is never served.
    Mirror,
    /// It is a backup, which is never served.
    Backup,
}

/// The state of a running service.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Running {
    /// Where the public service listens.
    pub listen: SocketAddr,
    /// Whether admission is paused for the governor.
    pub paused: bool,
    /// Whether the disk takes no requests.
    #[serde(default)]
    pub refusing: bool,
    /// Why requests, the trace or an audit wait for the disk, if any do.
    pub disk_error: Option<String>,
    /// Why no job reaches the workers, if none does.
    pub queue_error: Option<String>,
    /// Why methods that read the time are refused, if they are.
    #[serde(default)]
    pub clock_jump: Option<ClockJump>,
    /// The damaged files that it runs on with.
    #[serde(default)]
    pub damaged: Vec<Damage>,
    /// How many records the state holds.
    #[serde(default)]
    pub records: u64,
    /// How many it may.
    #[serde(default)]
    pub max_records: u64,
    /// How many proofs are being made.
    pub jobs: usize,
    /// The audit under way.
    pub audit: Option<AuditStatus>,
    /// How far it has published its closes, if it has a registry.
    #[serde(default)]
    pub publication: Option<Publication>,
}

/// What a running service has proven its registry to hold, since it started.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Publication {
    /// The registry's id.
    pub registry: RegistryId,
    /// The epoch of the last published close.
    pub epochs: u64,
    /// Its last `seq`.
    pub published: u64,
    /// Why it cannot publish, if it cannot.
    pub error: Option<String>,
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
    pub(crate) fn of_folder(folder: &Folder) -> Result<Self> {
        let state = match folder.role()? {
            Role::Service => State::Stopped,
            Role::Mirror => State::Mirror,
            Role::Backup => State::Backup,
        };
        let chain = trace::replay(folder)?;
        let journal = Store::inspect(&folder.disk, &folder.store())?;
        let status = Self::new(chain.charter(), TraceProgress::of(&chain), journal.seq);
        Ok(Self { state, ..status })
    }

    pub(crate) fn new(charter: &Charter, trace: TraceProgress, executed: u64) -> Self {
        Self {
            service: charter.service(),
            program: charter.release().name().to_owned(),
            backend: charter.release().backend(),
            params: params_to_json(charter.genesis()),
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
            state: State::Stopped,
            running: None,
            workers: Vec::new(),
        }
    }
}
