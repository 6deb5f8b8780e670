//! What the service counts, for Prometheus. `docs/operations.md` lists the metrics.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use rustix::time::{ClockId, clock_gettime};

use crate::shared::Shared;

/// A part of the operator's own work, whose CPU time is counted.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Check,
    Execute,
    Reexecute,
    Commit,
    Reply,
    Feed,
    BatchStatement,
    MapperStatement,
    Append,
}

/// In the order of [`Stage`].
const STAGE_NAMES: [&str; 9] = [
    "check",
    "execute",
    "reexecute",
    "commit",
    "reply",
    "feed",
    "batch_statement",
    "mapper_statement",
    "append",
];

pub(crate) struct Metrics {
    pub(crate) executed: Counter,
    pub(crate) repeated: Counter,
    pub(crate) conflicts: Counter,
    pub(crate) audits: Histogram,
    refused: Family<[(&'static str, &'static str); 1], Counter>,
    filled_slots: Counter,
    empty_slots: Counter,
    batches: Histogram,
    mappers: Histogram,
    stage_nanos: [AtomicU64; STAGE_NAMES.len()],
}

impl Default for Metrics {
    fn default() -> Self {
        let proof_times = || Histogram::new(exponential_buckets(1.0 / 64.0, 2.0, 14));
        Self {
            executed: Counter::default(),
            repeated: Counter::default(),
            conflicts: Counter::default(),
            audits: Histogram::new(exponential_buckets(0.25, 4.0, 10)),
            refused: Family::default(),
            filled_slots: Counter::default(),
            empty_slots: Counter::default(),
            batches: proof_times(),
            mappers: proof_times(),
            stage_nanos: Default::default(),
        }
    }
}

fn cpu_time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

impl Metrics {
    /// Runs `work`, and adds the CPU time that this thread spends on it to `stage`.
    pub(crate) fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let before = cpu_time(ClockId::ThreadCPUTime);
        let value = work();
        let spent = cpu_time(ClockId::ThreadCPUTime).saturating_sub(before);
        self.stage_nanos[stage as usize].fetch_add(spent.as_nanos() as u64, Ordering::Relaxed);
        value
    }

    pub(crate) fn refuse(&self, cause: &'static str) {
        self.refused.get_or_create(&[("cause", cause)]).inc();
    }

    pub(crate) fn batch_proven(&self, count: u16, size: u16, took: Duration) {
        self.filled_slots.inc_by(count.into());
        self.empty_slots.inc_by((size - count).into());
        self.batches.observe(took.as_secs_f64());
    }

    pub(crate) fn mapper_proven(&self, took: Duration) {
        self.mappers.observe(took.as_secs_f64());
    }

    /// The CPU time of each stage so far, by its name.
    pub(crate) fn stages(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        let spent = self
            .stage_nanos
            .iter()
            .map(|nanos| Duration::from_nanos(nanos.load(Ordering::Relaxed)));
        STAGE_NAMES.into_iter().zip(spent)
    }
}

pub(crate) fn registry(shared: &Arc<Shared>) -> Registry {
    let (mut registry, metrics) = (Registry::with_prefix("sumac"), &shared.metrics);
    for (name, help, counter) in [
        (
            "requests_executed",
            "Requests that ran, rejected ones too",
            &metrics.executed,
        ),
        (
            "requests_repeated",
            "Requests that were answered again",
            &metrics.repeated,
        ),
        (
            "conflicts",
            "Executions that had to be run again",
            &metrics.conflicts,
        ),
        (
            "batch_slots_filled",
            "Slots of proven batches that held a request",
            &metrics.filled_slots,
        ),
        (
            "batch_slots_empty",
            "Slots of proven batches that held none",
            &metrics.empty_slots,
        ),
    ] {
        registry.register(name, help, counter.clone());
    }
    registry.register(
        "requests_refused",
        "Calls that were refused",
        metrics.refused.clone(),
    );
    for (name, help, histogram) in [
        (
            "batch_seconds",
            "Time from closing a batch to its verified proof",
            &metrics.batches,
        ),
        (
            "mapper_seconds",
            "Time from starting a mapper to its verified proof",
            &metrics.mappers,
        ),
        (
            "audit_seconds",
            "Time from a cut to its close",
            &metrics.audits,
        ),
    ] {
        registry.register(name, help, histogram.clone());
    }
    registry.register_collector(Box::new(Readings(Arc::downgrade(shared))));
    shared.prover.register_metrics(&mut registry);
    registry
}

/// The metrics that are read off the service at each scrape.
#[derive(Debug)]
struct Readings(Weak<Shared>);

impl Collector for Readings {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let Some(shared) = self.0.upgrade() else {
            return Ok(());
        };
        for (name, help, value) in gauges(&shared) {
            ConstGauge::new(value).encode(out.encode_descriptor(
                name,
                help,
                None,
                MetricType::Gauge,
            )?)?;
        }
        let help = "CPU time of the whole process.";
        let process =
            out.encode_descriptor("process_cpu_seconds", help, None, MetricType::Counter)?;
        ConstCounter::new(cpu_time(ClockId::ProcessCPUTime).as_secs_f64()).encode(process)?;

        let help = "CPU time of each stage of the operator's own work.";
        let mut stages =
            out.encode_descriptor("stage_cpu_seconds", help, None, MetricType::Counter)?;
        shared.metrics.stages().try_for_each(|(name, spent)| {
            ConstCounter::new(spent.as_secs_f64()).encode(stages.encode_family(&[("stage", name)])?)
        })
    }
}

fn gauges(shared: &Shared) -> Vec<(&'static str, &'static str, u64)> {
    let trace = shared.trace.durable();
    let executed = shared.store.progress().seq;
    let mut gauges = vec![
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
            shared.options.limits.backlog,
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
            shared.slots.in_use() as u64,
        ),
        ("trace_bytes", "The length of the trace.", trace.bytes),
        (
            "disk_failing",
            "1 while the journal cannot be written.",
            shared.store.health().is_err().into(),
        ),
    ];
    if let Ok(disk) = rustix::fs::statvfs(shared.folder.root()) {
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        gauges.push((
            "disk_free_bytes",
            "Room left on the service's file system.",
            free,
        ));
    }
    gauges
}
