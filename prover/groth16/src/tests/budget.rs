use std::time::{Duration, Instant};

use super::*;
use crate::budget::{IDLE_AFTER, PROOFS_TO_EARN_TABLES};

fn sample() -> Sample {
    Sample::new(6, 1)
}

fn prove(prover: &Prover, times: u32, now: Instant) {
    let witness = sample().witness;
    for _ in 0..times {
        prover.prove_at(&witness, &mut seeded(0), now).unwrap();
    }
}

fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(
            Instant::now() < deadline,
            "the background build never ended"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn steady_use_earns_tables_and_dropping_the_prover_returns_them() {
    let budget = TableBudget::default();
    let prover = sample().prover(&budget);
    prove(&prover, PROOFS_TO_EARN_TABLES - 1, Instant::now());
    assert_eq!(budget.used(), 0);
    prove(&prover, 1, Instant::now());
    assert_eq!(budget.used(), prover.table_bytes());
    eventually(|| prover.has_tables());
    let proof = prover.prove(&sample().witness, &mut seeded(0)).unwrap();
    assert!(sample().verifies(&prover, &proof));
    drop(prover);
    eventually(|| budget.used() == 0);
}

#[test]
fn occasional_use_earns_nothing() {
    let budget = TableBudget::default();
    let prover = sample().prover(&budget);
    for spell in 0..=PROOFS_TO_EARN_TABLES {
        prove(&prover, 1, Instant::now() + IDLE_AFTER * spell);
    }
    assert_eq!(budget.used(), 0);
}

#[test]
fn tables_that_do_not_fit_are_not_built() {
    let bytes = sample().prover(&TableBudget::new(0)).table_bytes();
    let budget = TableBudget::new(bytes - 1);
    let prover = sample().prover(&budget);
    prove(&prover, PROOFS_TO_EARN_TABLES, Instant::now());
    assert!(!prover.build_tables());
    assert_eq!(budget.used(), 0);
}

#[test]
fn only_idle_tables_make_room_and_the_longest_idle_go_first() {
    let bytes = sample().prover(&TableBudget::new(0)).table_bytes();
    let budget = TableBudget::new(2 * bytes);
    let [recent, stale, newcomer] = [(); 3].map(|()| sample().prover(&budget));
    assert!(recent.build_tables() && stale.build_tables());
    let start = Instant::now();
    prove(&recent, 1, start + Duration::from_secs(1));

    prove(&newcomer, PROOFS_TO_EARN_TABLES, start);
    assert!(recent.has_tables() && stale.has_tables() && !newcomer.build_tables());

    prove(&newcomer, PROOFS_TO_EARN_TABLES, start + 2 * IDLE_AFTER);
    eventually(|| newcomer.has_tables());
    assert!(recent.has_tables() && !stale.has_tables());
    assert_eq!(budget.used(), 2 * bytes);
}
