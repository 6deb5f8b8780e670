//! What the parts of a service count as they work. `docs/operations.md` lists the metrics.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use sumac_server::metrics::thread_cpu_time;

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
    Query,
}

/// In the order of [`Stage`].
const STAGE_NAMES: [&str; 10] = [
    "check",
    "execute",
    "reexecute",
    "commit",
    "reply",
    "feed",
    "batch_statement",
    "mapper_statement",
    "append",
    "query",
];

/// Each has its series from the start, or a rule on its rate would miss the first refusal.
const REFUSAL_CAUSES: [&str; 12] = [
    "backlog", "busy", "clock", "disk", "expiry", "fault", "invalid", "paused", "rate", "records",
    "token", "window",
];

#[derive(Debug)]
pub(crate) struct Counters {
    pub(crate) executed: Counter,
    pub(crate) repeated: Counter,
    pub(crate) conflicts: Counter,
    pub(crate) queries: Counter,
    pub(crate) pages: Counter,
    pub(crate) inclusions: Counter,
    pub(crate) audits: Histogram,
    refused: Family<[(&'static str, &'static str); 1], Counter>,
    filled_slots: Counter,
    empty_slots: Counter,
    batches: Histogram,
    mappers: Histogram,
    stage_nanos: [AtomicU64; STAGE_NAMES.len()],
}

impl Default for Counters {
    fn default() -> Self {
        let proof_times = || Histogram::new(exponential_buckets(1.0 / 64.0, 2.0, 14));
        let refused = Family::<_, Counter>::default();
        for cause in REFUSAL_CAUSES {
            _ = refused.get_or_create(&[("cause", cause)]);
        }
        Self {
            executed: Counter::default(),
            repeated: Counter::default(),
            conflicts: Counter::default(),
            queries: Counter::default(),
            pages: Counter::default(),
            inclusions: Counter::default(),
            audits: Histogram::new(exponential_buckets(0.25, 4.0, 10)),
            refused,
            filled_slots: Counter::default(),
            empty_slots: Counter::default(),
            batches: proof_times(),
            mappers: proof_times(),
            stage_nanos: Default::default(),
        }
    }
}

impl Counters {
    /// Runs `work`, and adds the CPU time that this thread spends on it to `stage`.
    pub(crate) fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let before = thread_cpu_time();
        let value = work();
        let spent = thread_cpu_time().saturating_sub(before);
        self.stage_nanos[stage as usize].fetch_add(spent.as_nanos() as u64, Ordering::Relaxed);
        value
    }

    pub(crate) fn refuse(&self, cause: &'static str) {
        debug_assert!(REFUSAL_CAUSES.contains(&cause));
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

    pub(crate) fn register(self: &Arc<Self>, registry: &mut Registry) {
        for (name, help, counter) in [
            (
                "requests_executed",
                "Requests that ran, rejected ones too",
                &self.executed,
            ),
            (
                "requests_repeated",
                "Requests that were answered again",
                &self.repeated,
            ),
            (
                "conflicts",
                "Executions that had to be run again",
                &self.conflicts,
            ),
            ("queries", "Queries that were answered", &self.queries),
            (
                "history_pages",
                "Pages of history that were given",
                &self.pages,
            ),
            (
                "inclusion_proofs",
                "Inclusion proofs that were given",
                &self.inclusions,
            ),
            (
                "batch_slots_filled",
                "Slots of proven batches that held a request",
                &self.filled_slots,
            ),
            (
                "batch_slots_empty",
                "Slots of proven batches that held none",
                &self.empty_slots,
            ),
        ] {
            registry.register(name, help, counter.clone());
        }
        registry.register(
            "requests_refused",
            "Calls that were refused",
            self.refused.clone(),
        );
        for (name, help, histogram) in [
            (
                "batch_seconds",
                "Time from closing a batch to its verified proof",
                &self.batches,
            ),
            (
                "mapper_seconds",
                "Time from starting a mapper to its verified proof",
                &self.mappers,
            ),
            (
                "audit_seconds",
                "Time from a cut to its close",
                &self.audits,
            ),
        ] {
            registry.register(name, help, histogram.clone());
        }
        registry.register_collector(Box::new(StageTimes(self.clone())));
    }
}

#[derive(Debug)]
struct StageTimes(Arc<Counters>);

impl Collector for StageTimes {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let help = "CPU time of each stage of the operator's own work.";
        let mut stages =
            out.encode_descriptor("stage_cpu_seconds", help, None, MetricType::Counter)?;
        self.0.stages().try_for_each(|(name, spent)| {
            ConstCounter::new(spent.as_secs_f64()).encode(stages.encode_family(&[("stage", name)])?)
        })
    }
}
