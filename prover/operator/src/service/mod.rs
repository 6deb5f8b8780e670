//! A running service, which owns the life of its parts. `start.rs` builds them.

mod start;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use sumac_kvstore::Store;
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::internal::Chain;
use sumac_trace::{Amendment, Charter};

use crate::admission::{Admission, Gate};
use crate::counters::Counters;
use crate::governor::Governance;
use crate::grpc::Announcement;
use crate::history::History;
use crate::monitor::Monitor;
use crate::pipeline::Audits;
use crate::supervisor::Supervisor;
use crate::task::blocking;
use crate::trace::Trace;
use crate::{Ending, Folder, Result, Status, copies};

/// A running service. Its tasks live on the Tokio runtime that started it. Dropping it tells them
/// to stop, and [`Service::shutdown`] also waits for them.
///
/// All of it holds for one charter: after an amendment the service starts afresh.
pub struct Service {
    charter: Arc<Charter>,
    folder: Folder,
    address: SocketAddr,
    gate: Arc<Gate>,
    store: Arc<Store>,
    history: Option<Arc<History>>,
    trace: Arc<Trace>,
    counters: Arc<Counters>,
    admission: Arc<Admission>,
    audits: Arc<Audits>,
    governance: Arc<Governance>,
    monitor: Arc<Monitor>,
    announcement: Option<Announcement>,
    supervisor: Supervisor,
}

impl Service {
    /// Where the public service listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The genesis and the amendments that it runs under.
    pub fn charter(&self) -> &Charter {
        &self.charter
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        self.monitor.status()
    }

    /// Its metrics and its prover's, for Prometheus.
    pub fn metrics(&self) -> Registry {
        let mut registry = Registry::with_prefix("sumac");
        self.counters.register(&mut registry);
        self.monitor.register(&mut registry);
        registry
    }

    /// The CPU time so far of each stage of the operator's own work, as the metric
    /// `sumac_stage_cpu_seconds` gives it.
    pub fn stage_times(&self) -> Vec<(&'static str, Duration)> {
        self.counters.stages().collect()
    }

    /// Runs a request as the public `Submit` call does, but asks for no token.
    pub async fn submit(&self, request: SubmitRequest) -> Result<SubmitReply, tonic::Status> {
        self.admission.submit(request).await
    }

    /// Waits until every request through `seq` has its proof in the trace.
    pub async fn proven(&self, seq: u64) -> Result<()> {
        let proven = self.trace.until(|progress| progress.proven >= seq);
        self.supervisor.shutdown().unless(proven).await
    }

    /// Waits until every request answered so far lies in a closed epoch, and closes one if need
    /// be. Returns that epoch's last `seq`.
    pub async fn audit(&self) -> Result<u64> {
        self.audits.of_answered().await
    }

    /// Pauses admission, closes an epoch, and appends the entry that the governor signs for the
    /// trace as it then stands. The service then ends as [`Ending::Amended`].
    pub async fn govern(&self, sign: impl FnOnce(&Chain) -> Amendment) -> Result<()> {
        let pause = self.governance.pause().await?;
        let amendment = sign(&pause.chain());
        pause.enact(amendment).await.map(drop)
    }

    /// Waits until the service ends by itself. It must still be shut down.
    pub async fn ended(&self) -> Ending {
        self.supervisor.ended().await
    }

    /// Refuses new requests, answers those under way, and unlocks the folder. Nothing is written
    /// once it returns, even if it fails. Proofs under way are made again at the next start.
    pub async fn shutdown(mut self) -> Result<()> {
        self.supervisor.stop();
        self.gate.drain().await;
        self.supervisor.join().await;
        drop(self.announcement);
        let close = move || {
            if self.trace.require_in_place().is_ok() {
                self.trace.bookmark_end();
                // The journal still holds it, but a retired key may be gone by the next start.
                if let Some(Err(error)) = self.history.map(|history| history.save(history.last())) {
                    tracing::warn!(%error, "cannot save the end of the history");
                }
            }
            let closed = self.store.close();
            copies::mark_if_behind(&self.folder, self.store.progress())?;
            Ok(closed?)
        };
        blocking(close).await
    }
}
