//! The status and the gauges of a running service, which are read off its parts when someone asks.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use prometheus_client::registry::Registry;
use sumac_kvstore::Store;
use sumac_server::metrics::{Gauges, Reading, disk_free};
use sumac_trace::Charter;
use tokio::sync::watch;

use crate::admission::Gate;
use crate::backend::Driver;
use crate::clock::{Clock, ClockJump};
use crate::jobs::JobLimit;
use crate::supervisor::Shutdown;
use crate::trace::TraceProgress;
use crate::{AuditStatus, Damage, Publication, Running, State, Status};

/// It only reads, and no part that it reads knows of it.
pub(crate) struct Monitor {
    pub(crate) charter: Arc<Charter>,
    pub(crate) root: PathBuf,
    pub(crate) listen: SocketAddr,
    /// There is one if a method reads the time.
    pub(crate) clock: Option<Arc<Clock>>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) store: Arc<Store>,
    pub(crate) trace: watch::Receiver<TraceProgress>,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) jobs: Arc<JobLimit>,
    pub(crate) max_records: u64,
    pub(crate) damaged: watch::Receiver<Vec<Damage>>,
    /// There is one if it has a registry.
    pub(crate) publication: Option<watch::Receiver<Publication>>,
    pub(crate) shutdown: Shutdown,
}

impl Monitor {
    pub(crate) fn status(&self) -> Status {
        let trace = *self.trace.borrow();
        let (epoch, mapped) = (trace.epochs + 1, trace.audit_proofs);
        let audit = |mappers| AuditStatus {
            epoch,
            mapped,
            mappers,
        };
        let running = Running {
            listen: self.listen,
            paused: self.gate.is_paused(),
            refusing: self.store.health().is_err(),
            disk_error: self.disk_error(),
            queue_error: self.jobs.prover().trouble(),
            clock_jump: self.clock_jump(),
            damaged: self.damaged.borrow().clone(),
            records: self.store.records(),
            max_records: self.max_records,
            jobs: self.jobs.in_use(),
            audit: self.driver.audit_size(epoch).map(audit),
            publication: self.publication(),
        };
        Status {
            state: State::Running,
            running: Some(running),
            workers: self.jobs.prover().workers(),
            ..Status::new(&self.charter, trace, self.store.progress().seq)
        }
    }

    fn publication(&self) -> Option<Publication> {
        Some(self.publication.as_ref()?.borrow().clone())
    }

    fn clock_jump(&self) -> Option<ClockJump> {
        self.clock.as_ref()?.now().err()
    }

    fn disk_error(&self) -> Option<String> {
        let journal = self.store.health().err().map(|error| error.to_string());
        journal.or_else(|| self.shutdown.stall())
    }

    /// Adds the gauges, and the prover's metrics. The registry does not keep the store open.
    pub(crate) fn register(self: &Arc<Self>, registry: &mut Registry) {
        let monitor = Arc::downgrade(self);
        let read = move || {
            monitor
                .upgrade()
                .map_or_else(Vec::new, |monitor| monitor.gauges())
        };
        registry.register_collector(Box::new(Gauges(read)));
        self.jobs.prover().register_metrics(registry);
    }

    fn gauges(&self) -> Vec<Reading> {
        let trace = *self.trace.borrow();
        let executed = self.store.progress().seq;
        let gauges = [
            ("executed", "The last seq.", executed),
            (
                "proven",
                "The seq through which all requests are proven.",
                trace.proven,
            ),
            (
                "audited",
                "The last seq of the last closed epoch.",
                trace.audited,
            ),
            (
                "backlog",
                "Requests without a proof.",
                executed - trace.proven_count,
            ),
            (
                "backlog_limit",
                "The backlog at which requests are refused.",
                self.gate.backlog_limit(),
            ),
            (
                "audit_lag",
                "Requests beyond the last closed epoch.",
                executed - trace.audited,
            ),
            ("epochs", "Closed epochs.", trace.epochs),
            (
                "jobs_in_flight",
                "Batches and mappers being proven.",
                self.jobs.in_use() as u64,
            ),
            ("trace_bytes", "The length of the trace.", trace.bytes),
            (
                "disk_failing",
                "1 while any work waits for the disk.",
                self.disk_error().is_some().into(),
            ),
            (
                "damaged_files",
                "Damaged files that the service runs on with.",
                self.damaged.borrow().len() as u64,
            ),
            (
                "clock_jumped",
                "1 while a jump of the clock awaits the operator.",
                self.clock_jump().is_some().into(),
            ),
            ("records", "Records in the state.", self.store.records()),
            (
                "records_limit",
                "The count past which no record is added.",
                self.max_records,
            ),
        ];
        let registry = self.publication().into_iter().flat_map(|found| {
            let failing = found.error.is_some().into();
            [
                (
                    "published",
                    "The last seq of the last published close.",
                    found.published,
                ),
                (
                    "registry_failing",
                    "1 while no close can be published.",
                    failing,
                ),
            ]
        });
        let gauges = gauges.into_iter().chain(registry);
        gauges.chain(disk_free(&self.root)).collect()
    }
}
