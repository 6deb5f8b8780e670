//! What a check finds, and the statistics behind it.

use std::collections::HashSet;
use std::hash::Hash;

use crate::fault::Fault;

/// Nothing, or what a party has learnt, or what has gone wrong.
pub(super) type Verdict = Result<(), String>;

pub(super) fn ensure(holds: bool, finding: impl Into<String>) -> Verdict {
    holds.then_some(()).ok_or_else(|| finding.into())
}

/// Asserts that `check` clears the honest code, and has the given finding for each fault.
#[track_caller]
pub(super) fn assert_catches(check: impl Fn(Option<Fault>) -> Verdict, faults: &[(Fault, &str)]) {
    assert_eq!(check(None), Ok(()), "without a fault");
    for (fault, finding) in faults {
        assert_eq!(check(Some(*fault)), Err(finding.to_string()), "{fault:?}");
    }
}

pub(super) fn all_differ<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    let all_differ = items.into_iter().all(|item| seen.insert(item));
    assert!(!seen.is_empty(), "there is nothing to compare");
    all_differ
}

/// Pearson's chi-squared test of samples below `cells`. Uniform ones fail about once in 10⁶ times.
pub(super) fn is_uniform(cells: usize, samples: impl IntoIterator<Item = usize>) -> bool {
    let mut counts = vec![0u32; cells];
    samples.into_iter().for_each(|sample| counts[sample] += 1);
    let expected = f64::from(counts.iter().sum::<u32>()) / cells as f64;
    assert!(expected >= 5.0, "the samples are too few");
    let deviation = |count: &u32| (f64::from(*count) - expected).powi(2) / expected;
    let statistic: f64 = counts.iter().map(deviation).sum();
    // Wilson and Hilferty's approximation of the quantile.
    let freedom = (cells - 1) as f64;
    let variance = 2.0 / (9.0 * freedom);
    statistic < freedom * (1.0 - variance + 4.75 * variance.sqrt()).powi(3)
}
