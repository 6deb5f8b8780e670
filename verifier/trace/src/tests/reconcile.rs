//! Banks that are each valid alone, held against each other.

use super::published::{close, heads};
use super::stand_in::{OPERATOR, Operator, Plan, genesis};
use super::{PAYMENTS, PLAIN};
use crate::{Change, Conflict, Fr, JoinError, Network, Reconciliation, TagUse, Verifier};

/// A bank that has audited these calls, each with a tag.
fn bank(code: u64, calls: &[(&str, u64)]) -> Operator {
    let mut bank = Operator::new(genesis(&PAYMENTS, code));
    for (method, tag) in calls {
        bank.call(method, &[(*tag).into()]);
    }
    bank.audit();
    bank
}

fn reconcile(banks: &[&Operator]) -> Reconciliation {
    let mut network = Network::new([]);
    for bank in banks {
        network.join(&bank.trace[..], bank.service()).unwrap();
    }
    network.reconcile()
}

fn used(member: usize, seq: u64, tag: u64) -> TagUse {
    TagUse {
        member,
        seq,
        tag: tag.into(),
    }
}

#[test]
fn payments_match_rejections_are_ignored_and_sums_do_not_wrap() {
    let mut north = bank(
        1,
        &[
            ("debit", 1),
            ("credit", 2),
            ("debit", 3),
            ("debit", 0),
            ("debit", 0),
        ],
    );
    let south = bank(2, &[("credit", 1), ("debit", 2), ("credit", 0)]);
    let issue = |bank: &mut Operator| bank.call("issue", &[0.into(), u128::MAX.into()]);
    issue(&mut north);
    issue(&mut north);
    north.cut();
    issue(&mut north);
    north.audit();

    let found = reconcile(&[&north, &south]);
    assert_eq!(
        (found.matched, found.in_flight, found.is_balanced()),
        (2, 1, true)
    );
    assert_eq!(
        (found.members[0].emitted, found.members[0].consumed),
        (2, 1)
    );
    assert_eq!(found.sums["issued"], Fr::from(u128::MAX) * Fr::from(2));
}

#[test]
fn sums_end_at_the_last_published_close() {
    let mut bank = Operator::new(genesis(&PAYMENTS, 1));
    for amount in [5, 70] {
        bank.call("issue", &[0.into(), amount.into()]);
        bank.audit();
    }
    let heads = heads(&[close(&bank, 1)], OPERATOR);
    let mut verifier = Verifier::new(&bank.trace[..], bank.service()).published(&heads);
    let mut network = Network::new([]);
    network.join_verifier(&mut verifier).unwrap();
    assert_eq!(network.reconcile().sums["issued"], Fr::from(5));
}

#[test]
fn a_credit_is_unmatched_until_its_debit_is_audited() {
    let (mut north, south) = (bank(1, &[]), bank(2, &[("credit", 5)]));
    north.call("debit", &[5.into()]);
    let found = reconcile(&[&north, &south]);
    assert_eq!(
        (&found.unmatched[..], found.is_balanced()),
        (&[used(1, 1, 5)][..], false)
    );
    north.audit();
    assert!(reconcile(&[&north, &south]).is_balanced());
}

#[test]
fn a_tag_emitted_or_consumed_twice_is_a_conflict() {
    let north = bank(
        1,
        &[("debit", 1), ("debit", 2), ("debit", 2), ("credit", 1)],
    );
    let found = reconcile(&[&north, &bank(2, &[("credit", 1)])]);
    let emitted = Conflict::EmittedTwice(used(0, 2, 2), used(0, 3, 2));
    assert_eq!(
        found.conflicts,
        [
            emitted,
            Conflict::ConsumedTwice(used(0, 4, 1), used(1, 1, 1))
        ]
    );
}

#[test]
fn banks_that_credit_each_other_before_they_debit_are_a_cycle_even_behind_a_forged_credit() {
    let north = bank(1, &[("credit", 9), ("credit", 2), ("debit", 1)]);
    let found = reconcile(&[&north, &bank(2, &[("credit", 1), ("debit", 2)])]);
    assert_eq!(
        found.conflicts,
        [Conflict::Cycle(vec![used(0, 2, 2), used(1, 1, 1)])]
    );
    assert_eq!(found.unmatched, [used(0, 1, 9)]);
}

#[test]
fn only_approved_releases_with_distinct_parameters_join() {
    let (north, mut twin) = (bank(1, &[]), Operator::new(genesis(&PLAIN, 1)));
    let join =
        |network: &mut Network, bank: &Operator| network.join(&bank.trace[..], bank.service());
    let mut network = Network::new([]);
    join(&mut network, &north).unwrap();
    assert!(matches!(
        join(&mut network, &twin),
        Err(JoinError::Unapproved(_))
    ));

    let mut network = Network::new([PAYMENTS.hash(), PLAIN.hash()]);
    join(&mut network, &north).unwrap();
    assert!(matches!(
        join(&mut network, &twin),
        Err(JoinError::SameParameters(_))
    ));

    twin = bank(2, &[]);
    twin.amend(Change::Upgrade(
        Plan {
            size: 1,
            ..Plan::payments()
        }
        .release(),
    ));
    twin.call("debit", &[1.into()]);
    twin.audit();
    join(&mut network, &twin).unwrap();
    let found = network.reconcile();
    assert!(found.members[1].verdict.upgrade.is_some() && found.in_flight == 0);
}
