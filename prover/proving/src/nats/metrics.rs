//! What an operator counts about its workers.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::metrics::{Label, ProofTimes};

/// Every label of a failed attempt, so that each has a series before its first event.
const CAUSES: [&str; 7] = [
    "forgotten",
    "lost",
    "stuck",
    "invalid",
    "failed",
    "too_large",
    "refused",
];

pub(super) struct Metrics {
    pub(super) times: ProofTimes,
    pub(super) workers: Gauge,
    pub(super) threads: Gauge,
    pub(super) refused: Gauge,
    pub(super) stalled: Gauge,
    pub(super) failed_attempts: Family<Label, Counter>,
    pub(super) failing: Counter,
    pub(super) ignored: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let failed_attempts = Family::default();
        for cause in CAUSES {
            drop(failed_attempts.get_or_create(&[("cause", cause)]));
        }
        Self {
            times: ProofTimes::new(),
            workers: Gauge::default(),
            threads: Gauge::default(),
            refused: Gauge::default(),
            stalled: Gauge::default(),
            failed_attempts,
            failing: Counter::default(),
            ignored: Counter::default(),
        }
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        let help = "Time from a job's first publication to its verified proof";
        self.times.register(registry, "remote_proof_seconds", help);
        let gauges = [
            ("workers", "Workers at work", &self.workers),
            ("worker_threads", "Their threads", &self.threads),
            ("workers_refused", "Workers refused lately", &self.refused),
            (
                "queue_stalled",
                "1 while workers are heard but get no jobs",
                &self.stalled,
            ),
        ];
        for (name, help, gauge) in gauges {
            registry.register(name, help, gauge.clone());
        }
        let help = "Attempts at a job that gave no proof";
        registry.register("job_setbacks", help, self.failed_attempts.clone());
        let help = "Jobs that kept failing on workers";
        registry.register("jobs_failing", help, self.failing.clone());
        let help = "Results that nobody waited for";
        registry.register("results_ignored", help, self.ignored.clone());
    }
}
