//! A running service: its tasks, and how it stops.

use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use prometheus_client::registry::Registry;
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::internal::Chain;
use sumac_trace::{Amendment, Charter};
use tokio::task::JoinSet;

use crate::governor::Pause;
use crate::grpc::Servers;
use crate::pipeline::{self, Closed};
use crate::shared::Shared;
use crate::task::blocking;
use crate::{Ending, Error, Result, Status, admission, metrics, trace};

/// A running service. Its tasks live on the Tokio runtime that started it. Dropping it tells them
/// to stop, and [`Service::shutdown`] also waits for them.
pub struct Service {
    shared: Arc<Shared>,
    servers: Servers,
    tasks: Tasks,
}

/// The tasks that run for as long as the service does. Each ends by itself at the stop signal, so
/// that none is cut off while it writes.
pub(crate) struct Tasks {
    shared: Arc<Shared>,
    set: JoinSet<()>,
}

impl Tasks {
    /// If the task fails or panics, the service ends.
    pub(crate) fn spawn(&mut self, task: impl Future<Output = Result<()>> + Send + 'static) {
        let shared = self.shared.clone();
        self.set.spawn(async move {
            let outcome = AssertUnwindSafe(task).catch_unwind().await;
            if let Err(error) = outcome.unwrap_or_else(|_| Err(Error::bug("a task panicked"))) {
                shared.fail(error);
            }
        });
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.shared.stop.signal();
        self.set.detach_all();
    }
}

impl Service {
    pub(crate) async fn start(shared: Arc<Shared>, closed: Closed) -> Result<Self> {
        let mut tasks = Tasks {
            shared: shared.clone(),
            set: JoinSet::new(),
        };
        let servers = Servers::start(&shared, &mut tasks).await?;
        tasks.spawn(trace::write(shared.clone()));
        pipeline::start(&shared, closed, &mut tasks);
        Ok(Self {
            shared,
            servers,
            tasks,
        })
    }

    /// Where the public service listens.
    pub fn address(&self) -> SocketAddr {
        self.servers.address()
    }

    /// The genesis and the amendments that it runs under.
    pub fn charter(&self) -> &Charter {
        &self.shared.charter
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        Status::of_running(&self.shared, self.address())
    }

    /// Its metrics and its prover's, for Prometheus.
    pub fn metrics(&self) -> Registry {
        metrics::registry(&self.shared)
    }

    /// The CPU time so far of each stage of the operator's own work, as the metric
    /// `sumac_stage_cpu_seconds` gives it.
    pub fn stage_times(&self) -> Vec<(&'static str, Duration)> {
        self.shared.metrics.stages().collect()
    }

    /// Runs a request as the public `Submit` call does, but asks for no token.
    pub async fn submit(&self, request: SubmitRequest) -> Result<SubmitReply, tonic::Status> {
        admission::submit(&self.shared, request).await
    }

    /// Waits until every request through `seq` has its proof in the trace.
    pub async fn proven(&self, seq: u64) -> Result<()> {
        let proven = self.shared.trace.until(|extent| extent.proven >= seq);
        self.shared.unless_ended(proven).await
    }

    /// Waits until every request answered so far lies in a closed epoch, and closes one if need
    /// be. Returns that epoch's last `seq`.
    pub async fn audit(&self) -> Result<u64> {
        pipeline::audit(&self.shared, self.shared.store.progress().seq).await
    }

    /// Pauses admission, closes an epoch, and appends the entry that the governor signs for the
    /// trace as it then stands. The service then ends as [`Ending::Amended`].
    pub async fn govern(&self, sign: impl FnOnce(&Chain) -> Amendment) -> Result<()> {
        let pause = Pause::begin(&self.shared).await?;
        let amendment = sign(&pause.chain());
        pause.enact(amendment).await
    }

    /// Waits until the service ends by itself. It must still be shut down.
    pub async fn ended(&self) -> Ending {
        let mut ending = self.shared.ending.subscribe();
        let ended = ending.wait_for(Option::is_some).await;
        ended
            .ok()
            .and_then(|ending| ending.clone())
            .unwrap_or(Ending::Failed(Error::Stopped))
    }

    /// Refuses new requests, answers those under way, and unlocks the folder. Nothing is written
    /// once it returns, even if it fails. Proofs under way are made again at the next start.
    pub async fn shutdown(mut self) -> Result<()> {
        self.shared.stop.signal();
        self.shared.gate.drain().await;
        while self.tasks.set.join_next().await.is_some() {}
        drop(self.servers);
        blocking(move || Ok(self.shared.store.close()?)).await
    }
}
