//! What an operator counts about its workers.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::metrics::{Label, ProofTimes};

pub(super) struct Metrics {
    pub(super) times: ProofTimes,
    pub(super) workers: Gauge,
    pub(super) threads: Gauge,
    pub(super) refused: Gauge,
    pub(super) failed_attempts: Family<Label, Counter>,
    pub(super) failing: Counter,
    pub(super) ignored: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        Self {
            times: ProofTimes::new(),
            workers: Gauge::default(),
            threads: Gauge::default(),
            refused: Gauge::default(),
            failed_attempts: Family::default(),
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
