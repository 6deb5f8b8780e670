//! Each lie is refused by its rule at its entry, and gets through once that rule is taken out.

use std::collections::HashSet;

use super::lies::{Lie, Without, all_lies};
use super::{disclosures, fault, operator, published, reads, spartan, without};
use crate::{Rule, Verifier};

fn check(lie: &Lie) {
    let Lie { name, rule, .. } = *lie;
    let mut liar = operator();
    let honest = liar.service();
    let entry = without(rule, || (lie.tell)(&mut liar));
    let pinned = if rule == Rule::ServiceId {
        honest
    } else {
        liar.service()
    };
    let verify = || {
        let verifier = Verifier::new(&liar.trace[..], pinned);
        verifier
            .accept_upgrade(liar.chain.charter().release().hash())
            .run()
    };

    let refusal = fault(verify());
    assert_eq!(
        (refusal.violation.rule(), refusal.at.entry),
        (rule, entry),
        "{name}: {refusal}"
    );

    let outcome = without(rule, verify);
    if let Without::FallsTo(other) = lie.without {
        return assert_eq!(fault(outcome).violation.rule(), other, "{name}");
    }
    let verdict = outcome.unwrap_or_else(|error| panic!("{name} is refused twice: {error}"));
    assert_eq!(verdict.end, liar.chain.end(), "{name}");
    let is_audited = verdict.epochs > 0 && verdict.unaudited == 0;
    assert_eq!(is_audited, lie.without == Without::Audited, "{name}");
}

#[test]
fn each_lie_is_refused_by_its_rule_and_by_no_other() {
    all_lies().iter().for_each(check);
}

#[test]
fn every_rule_has_a_lie() {
    let covered: HashSet<_> = (all_lies().iter().map(|lie| lie.rule))
        .chain(spartan::lies::rules())
        .chain(disclosures::rules())
        .chain(reads::rules())
        .chain(published::RULES)
        .collect();
    assert_eq!(covered, Rule::ALL.iter().copied().collect());
}

#[test]
fn the_manual_numbers_the_rules_as_the_code_does() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/trace.md");
    let manual = std::fs::read_to_string(path).unwrap();
    for rule in Rule::ALL {
        let row = format!("| {rule} | {} |", rule.text());
        assert!(manual.contains(&row), "docs/trace.md lacks: {row}");
    }
}
