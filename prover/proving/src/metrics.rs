//! The proof times that every prover reports.

use std::time::Duration;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::job::Kind;

/// One label and its value.
pub(crate) type Label = [(&'static str, &'static str); 1];

/// Seconds for each proof, by its kind.
pub(crate) struct ProofTimes(Family<Label, Histogram>);

impl ProofTimes {
    pub(crate) fn new() -> Self {
        let times = Self(Family::new_with_constructor(|| {
            Histogram::new(exponential_buckets(1.0 / 64.0, 2.0, 14))
        }));
        // Each kind has its series before its first proof.
        for kind in [Kind::Batch, Kind::Mapper] {
            drop(times.0.get_or_create(&[("kind", kind.name())]));
        }
        times
    }

    pub(crate) fn observe(&self, kind: Kind, took: Duration) {
        let label = [("kind", kind.name())];
        self.0.get_or_create(&label).observe(took.as_secs_f64());
    }

    pub(crate) fn register(&self, registry: &mut Registry, name: &str, help: &str) {
        registry.register(name, help, self.0.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proof_times_are_reported_by_kind() {
        let (times, mut page) = (ProofTimes::new(), String::new());
        let mut registry = Registry::with_prefix("sumac");
        times.register(&mut registry, "proof_seconds", "Time");
        times.observe(Kind::Mapper, Duration::from_secs(2));
        prometheus_client::encoding::text::encode(&mut page, &registry).unwrap();
        assert!(page.contains("sumac_proof_seconds_sum{kind=\"mapper\"} 2.0"));
        assert!(page.contains("sumac_proof_seconds_count{kind=\"batch\"} 0"));
    }
}
