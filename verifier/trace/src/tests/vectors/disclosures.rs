//! `disclosures.json`, and those of its cases that break no rule.

use serde_json::Value;

use super::case::Standing::{Audited, Contradicted, Pending};
use super::case::{Case, Description, replace};
use super::file::pin;
use super::history::{History, handover};
use super::programs::{
    AMOUNT, GROTH16, NOW, SPARTAN, from_ceremony, issue, later_transfer, poseidon, small, spartan,
    stamp, transfer, upgraded,
};
use super::shared::with_shared;
use super::signatures::Point;
use super::{charters, lies};
use crate::internal::Binding;
use crate::tests::stand_in::{CALLER, GOVERNOR, genesis, key};
use crate::{EXPIRY_WINDOW, RegistryId, Release};

fn calls(release: &Release) -> Vec<Value> {
    let why = |what| format!("{}: {what}", release.backend());
    let mut history = History::busy(release);
    let audited = [
        ("a transfer", transfer(AMOUNT)),
        ("a rejected transfer", transfer(AMOUNT).rejected(1)),
        ("a call that publishes", issue()),
        ("a timed call at its earliest", stamp(NOW)),
        ("a rejected one at its latest", stamp(NOW + 60).rejected(0)),
    ];
    let audited = audited.map(|(what, call)| (what, history.run(call), Audited));
    history.close();
    let pending = ("the first beyond the audit", history.pay(), Pending);
    let all = audited.into_iter().chain([pending]);
    all.map(|(what, shown, standing)| Case::of(&history, &shown).entry(&why(what), standing))
        .collect()
}

fn edges() -> Vec<Value> {
    let slack = |slack| transfer(AMOUNT).with(|call| call.slack = slack);
    let endless = stamp(NOW).with(|call| call.window = Some(0..=u64::MAX));
    let mut history = History::busy(&SPARTAN);
    let calls = [
        ("it ran at its expiry", slack(0)),
        ("the furthest expiry", slack(EXPIRY_WINDOW as i64 - 1)),
        ("the widest window", endless),
    ];
    let calls = calls.map(|(why, call)| (why, history.run(call)));
    let shown = history.pay();
    history.close();
    let cofactored = Case::of(&history, &shown).with(|case| {
        let (_, message, plain) = shown.request.signature_parts(history.service());
        let twisted = Point::of(&key(CALLER), 0).sign(Point::new(5u8, 1), &message);
        replace(&mut case.disclosure, &plain, &twisted);
    });
    let cases = calls.map(|(why, shown)| (why, Case::of(&history, &shown)));
    let cofactored = ("the caller's R has a part of order 8", cofactored);
    let all = cases.into_iter().chain([cofactored]);
    all.map(|(why, case)| case.entry(why, Audited)).collect()
}

fn services() -> Vec<Value> {
    let binding = Binding {
        registry: RegistryId::from_bytes([4; 32]),
        floor: 17,
    };
    let mut bound = History::new(genesis(&spartan(poseidon(small())), 1).bound(binding));
    let shown = bound.pay();
    let ceremony = Case::audited(&from_ceremony(poseidon(small())), transfer(AMOUNT));
    vec![
        ceremony.entry("a release of version 1, Poseidon, a ceremony", Audited),
        Case::of(&bound, &shown).entry("a bound genesis, and no epoch yet", Pending),
        Case::closed(bound, &shown).entry("a bound genesis, and both paths empty", Audited),
    ]
}

fn epochs() -> Vec<Value> {
    let (mut history, mut shown) = (History::new(genesis(&SPARTAN, 1)), Vec::new());
    for requests in [2, 0, 7, 1, 0, 0, 5] {
        shown.extend((0..requests).map(|_| history.pay()));
        history.close();
    }
    let entry = |seq: usize| {
        let why = format!("request {seq} of 15, in seven epochs of which three are empty");
        Case::of(&history, &shown[seq - 1]).entry(&why, Audited)
    };
    [1, 5, 9, 15].map(entry).into()
}

fn governed(release: &Release, next: Release) -> Vec<Value> {
    let mut history = History::busy(release);
    let first = history.pay();
    history.hand_over();
    let second = history.pay();
    history.upgrade(next);
    let third = history.run(later_transfer());
    history.close();
    let shown = [
        ("the last request before a handover", first),
        ("between a handover and an upgrade", second),
        ("the first request after an upgrade", third),
    ];
    let why = |what| format!("{}: {what}", release.backend());
    let entry = |(what, shown)| Case::of(&history, &shown).entry(&why(what), Audited);
    shown.map(entry).into()
}

fn beyond_the_attestation() -> Vec<Value> {
    let mut history = History::busy(&SPARTAN);
    let early = history.pay();
    history.close();
    let attested = history.clone();
    let backdated = history.amendment(handover(), GOVERNOR, |it| it.last_seq = 0);
    history.hand_over();
    history.transfers(1);
    history.upgrade(spartan(upgraded()));
    let late = history.run(later_transfer());
    let case = |shown| {
        Case::of(&attested, shown).with(|case| case.description = Description::of(&history.charter))
    };
    let backdated = case(&early).with(|it| it.description.amendments = vec![backdated.to_bytes()]);
    vec![
        case(&early).entry("the server has amendments beyond the attested", Audited),
        case(&late).entry("a request under those further amendments", Pending),
        backdated.entry("a further amendment claims to count from seq 1", Audited),
    ]
}

fn contradictions() -> Vec<Value> {
    let history = History::busy(&SPARTAN);
    let shown = history.draft(transfer(AMOUNT));
    let instead = |call| Case::audited(&SPARTAN, call).with(|it| it.disclosure = shown.to_bytes());
    let other_time = Case::audited(&SPARTAN, stamp(NOW))
        .with(|case| case.disclosure = history.draft(stamp(NOW + 1)).to_bytes());

    let mut moved = history.clone();
    moved.transfers(1);
    moved.record(&shown);
    moved.close();
    let proof = moved.prove(7).map(|proof| proof.to_bytes());

    let mut handed = history.clone();
    handed.transfers(1);
    handed.hand_over();
    let successors = handed.draft(transfer(AMOUNT));
    handed.transfers(1);
    handed.close();
    let cases = [
        ("another request has its seq", instead(transfer(1))),
        ("it was rejected", instead(transfer(AMOUNT).rejected(0))),
        ("it ran at another time", other_time),
        (
            "it ran at another seq",
            Case::of(&moved, &shown).with(|case| case.proof = proof),
        ),
        ("a key that was retired later", Case::of(&handed, &shown)),
        ("a successor's key", Case::of(&handed, &successors)),
    ];
    let entry =
        |(what, case): (_, Case)| case.entry(&format!("a broken receipt: {what}"), Contradicted);
    cases.map(entry).into()
}

#[test]
fn each_shared_disclosure_has_its_standing_and_each_lie_breaks_one_rule() {
    let cases = [
        calls(&GROTH16),
        calls(&SPARTAN),
        edges(),
        services(),
        epochs(),
        governed(&GROTH16, from_ceremony(upgraded())),
        governed(&SPARTAN, spartan(upgraded())),
        beyond_the_attestation(),
        contradictions(),
        lies::all(),
        charters::all(),
    ];
    pin("disclosures.json", &with_shared(cases.concat()));
}
