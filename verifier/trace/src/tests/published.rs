//! A trace held against the closes that a registry has published.

use std::io::Cursor;

use super::stand_in::{GOVERNOR, OPERATOR, Operator, SUCCESSOR, genesis, key};
use super::{PLAIN, fault, without};
use crate::internal::{Binding, Entry, Header, SignedEpochEnd};
use crate::{
    Fraud, Genesis, Heads, ReceiptStatus, RegistryId, Rule, TraceError, Verdict, Verifier,
};

pub(super) const RULES: [Rule; 2] = [Rule::PublishedClose, Rule::PublishedOrder];

const BINDING: Binding = Binding {
    registry: RegistryId::from_bytes([9; 32]),
    floor: 7,
};

/// An operator whose genesis names a registry, after so many epochs of two requests.
fn bound(epochs: usize) -> Operator {
    let mut operator = Operator::new(genesis(&PLAIN, 1).bound(BINDING));
    (0..epochs).for_each(|_| epoch(&mut operator, 2));
    operator
}

fn epoch(operator: &mut Operator, requests: usize) {
    operator.transfers(requests);
    operator.audit();
}

pub(super) fn close(operator: &Operator, epoch: u64) -> SignedEpochEnd {
    let mut rest = &operator.trace[..];
    loop {
        match Entry::parse(rest).unwrap().unwrap() {
            (Entry::Close(close), _) if close.signed.end.epoch == epoch => return close.signed,
            (_, length) => rest = &rest[length..],
        }
    }
}

pub(super) fn heads(closes: &[SignedEpochEnd], writer: u8) -> Heads {
    let values = closes.iter().map(SignedEpochEnd::to_bytes).collect();
    Heads::new(values, vec![key(writer).public_key()])
}

fn verifier<'a>(operator: &'a Operator, heads: &Heads) -> Verifier<&'a [u8]> {
    Verifier::new(&operator.trace[..], operator.service()).published(heads)
}

fn verify(operator: &Operator, heads: &Heads) -> Result<Verdict, TraceError> {
    verifier(operator, heads).run()
}

#[test]
fn a_genesis_that_names_a_registry_is_another_service_and_keeps_its_bytes() {
    let (plain, operator) = (genesis(&PLAIN, 1), bound(0));
    let named = operator.chain.charter().genesis();
    assert_ne!(named.id(), plain.id());
    assert_eq!(&Genesis::from_bytes(&named.to_bytes()).unwrap(), named);
    let start = &operator.trace[..Header::WITHIN];
    let header = Header::of_trace(start, named.id()).unwrap();
    assert_eq!(header.binding, Some(BINDING));
    assert_eq!(Header::of_trace(start, plain.id()), None);
}

#[test]
fn without_its_registry_nothing_of_a_bound_service_is_audited_or_attested() {
    let operator = bound(1);
    let mut verifier = Verifier::new(&operator.trace[..], operator.service());
    let verdict = verifier.run().unwrap();
    assert_eq!((verdict.audited, verdict.unaudited), (0, 2));
    assert!(!verdict.reaches(None) && !verdict.reaches(Some(0)));
    assert!(verifier.attest(&key(40), 1).is_none());
}

#[test]
fn only_the_epochs_up_to_the_last_published_close_count() {
    let mut operator = bound(2);
    let late = operator.transfers(1).remove(0);
    operator.audit();
    let heads = heads(&[close(&operator, 2)], OPERATOR);
    let mut verifier = verifier(&operator, &heads);
    let (status, verdict) = verifier.check_receipt(&late).unwrap();
    assert_eq!(status, ReceiptStatus::Included);
    assert_eq!((verdict.audited, verdict.epochs), (4, 2));
    assert_eq!(verdict.publication.unwrap().closed, 5);
    assert!(verdict.reaches(None) && !verdict.reaches(Some(5)));

    // The attestation is the one that the trace gave when it ended there.
    let shorter = bound(2);
    let mut then = self::verifier(&shorter, &heads);
    then.run().unwrap();
    assert_eq!(verifier.attest(&key(40), 1), then.attest(&key(40), 1));
    assert!(verifier.attest(&key(40), 1).is_some());
}

#[test]
fn an_older_rival_convicts_though_the_newest_value_matches() {
    let mut shown = bound(1);
    let mut other = shown.fork();
    epoch(&mut other, 1);
    epoch(&mut shown, 2);
    epoch(&mut shown, 2);
    let heads = heads(&[close(&other, 2), close(&shown, 3)], OPERATOR);
    let mut verifier = verifier(&shown, &heads);
    assert_eq!(fault(verifier.run()).violation.rule(), Rule::PublishedClose);
    assert_eq!(verifier.verdict().unwrap().audited, 0);
    let conviction = verifier.fork().unwrap().check(shown.service()).unwrap();
    assert_eq!((conviction.fraud, conviction.epoch), (Fraud::Fork, 2));

    let verdict = without(Rule::PublishedClose, || verify(&shown, &heads)).unwrap();
    assert!(verdict.reaches(Some(6)));
}

#[test]
fn published_epochs_may_repeat_and_never_fall() {
    let operator = bound(2);
    let [first, second] = [1, 2].map(|epoch| close(&operator, epoch));
    let repeated = heads(&[first, first, second, second], OPERATOR);
    assert!(verify(&operator, &repeated).unwrap().reaches(Some(4)));

    let fallen = heads(&[second, first], OPERATOR);
    let refusal = fault(verify(&operator, &fallen));
    assert_eq!(refusal.violation.rule(), Rule::PublishedOrder);
    let verdict = without(Rule::PublishedOrder, || verify(&operator, &fallen)).unwrap();
    assert!(verdict.reaches(Some(4)));
}

#[test]
fn a_trace_that_lacks_a_published_close_reaches_nothing() {
    let (old, new) = (bound(1), bound(2));
    let heads = heads(&[close(&new, 1), close(&new, 2)], OPERATOR);
    let mut verifier = verifier(&old, &heads);
    let verdict = verifier.run().unwrap();
    assert_eq!(verdict.publication.unwrap().missing_epoch, Some(2));
    assert!(!verdict.reaches(None) && !verdict.reaches(Some(1)));
    assert!(verifier.attest(&key(40), 1).is_none());
}

#[test]
fn a_retired_key_frames_nobody_and_its_own_history_is_behind() {
    let mut honest = bound(1);
    let mut thief = honest.fork();
    honest.hand_over();
    epoch(&mut honest, 2);
    (0..2).for_each(|_| epoch(&mut thief, 1));
    let closes = [close(&thief, 2), close(&thief, 3), close(&honest, 2)];
    let mut values: Vec<_> = closes.iter().map(SignedEpochEnd::to_bytes).collect();
    values.insert(0, b"no close".into());
    let heads = Heads::new(values, vec![key(SUCCESSOR).public_key()]);

    let verdict = verify(&honest, &heads).unwrap();
    assert!(verdict.reaches(Some(4)));
    assert_eq!(verdict.publication.unwrap().skipped, 3);

    let verdict = verify(&thief, &heads).unwrap();
    let missing = verdict.publication.unwrap().missing_key;
    assert_eq!(missing, Some(key(SUCCESSOR).public_key()));
    assert!(!verdict.reaches(Some(1)));
}

#[test]
fn a_writer_that_outlives_its_key_cannot_make_two_histories_count() {
    let mut handed = bound(1);
    let mut kept = handed.fork();
    handed.hand_over();
    epoch(&mut handed, 2);
    epoch(&mut kept, 1);
    let closes = [close(&handed, 1), close(&kept, 2), close(&handed, 2)];
    let counted = |closes, writer| {
        [&kept, &handed].map(|it| verify(it, &heads(closes, writer)).unwrap().counts())
    };
    assert_eq!(counted(&closes, OPERATOR), [true, false]);
    assert_eq!(counted(&closes, SUCCESSOR), [false, true]);
    // Its own closes count while its successor waits for the registry.
    assert_eq!(counted(&closes[..1], OPERATOR), [true, true]);
}

#[test]
fn a_follower_takes_closes_that_are_published_after_it_has_read_them() {
    let mut operator = bound(1);
    let mut other = operator.fork();
    epoch(&mut other, 1);
    (0..2).for_each(|_| epoch(&mut operator, 2));
    let input = Cursor::new(operator.trace.clone());
    let mut verifier = Verifier::new(input, operator.service()).published(&heads(&[], GOVERNOR));
    assert_eq!(verifier.run().unwrap().audited, 0);

    let mut closes = Vec::new();
    for (epoch, audited) in [(2, 4), (2, 4), (3, 6)] {
        closes.push(close(&operator, epoch));
        assert!(verifier.follow_registry(&heads(&closes, OPERATOR)));
        assert_eq!(verifier.run().unwrap().audited, audited);
    }
    closes.push(close(&other, 2));
    assert!(!verifier.follow_registry(&heads(&closes, OPERATOR)));
}
