//! Lies about queries and history. Each is refused by its rule, and gets through without it.

use sumac_primitives::{Blinding, Response};

use super::corruption::fuzz;
use super::stand_in::{CALLER, OPERATOR, key};
use super::{operator, without};
use crate::internal::{
    Challenge, HistoryRequest, Nonces, Page, Query, QueryAnswer, Question, SignedRead,
};
use crate::{Disclosure, Rule, ServiceId, Violation};

const SERVICE: ServiceId = ServiceId::from_bytes([1; 32]);
const NOW: u64 = 1_000_000;
const THIEF: u8 = 9;

fn balance() -> Query {
    Query {
        method: "balance".into(),
        arguments: vec![7.into()],
    }
}

fn sign<Q: Question>(challenge: Challenge, question: Q) -> SignedRead<Q> {
    SignedRead::sign(&key(CALLER), SERVICE, challenge, NOW + 1, question)
}

/// What a server does with the bytes of a read.
fn admit<Q: Question>(nonces: &mut Nonces, bytes: &[u8], now: u64) -> Result<(), Violation> {
    let read = SignedRead::<Q>::from_bytes(bytes)?;
    read.verify(SERVICE, now)?;
    nonces.admit(&read)
}

/// Admits a query that `make` signs for a new server, at the time `now`.
fn admit_new(now: u64, make: impl Fn(Challenge) -> Vec<u8>) -> Result<(), Violation> {
    let mut nonces = Nonces::default();
    let bytes = make(nonces.challenge());
    admit::<Query>(&mut nonces, &bytes, now)
}

fn answer(read: &SignedRead<Query>, signer: u8) -> Vec<u8> {
    let response = Response::Accepted(vec![100.into()]);
    read.answer(
        &key(signer),
        SERVICE,
        &QueryAnswer {
            as_of: 3,
            time: None,
            response,
        },
    )
}

fn believe(read: &SignedRead<Query>, answer: &[u8]) -> Result<(), Violation> {
    (read.check_answer(key(OPERATOR).public_key(), SERVICE, answer)).map(drop)
}

fn page(seqs: &[usize], through: u64, has_more: bool) -> Page {
    let mut operator = operator();
    let requests = Vec::from_iter((0..3).map(|_| {
        let executed = operator.draft("transfer", &[]);
        operator.admit(&executed);
        let (opening, receipt) = (
            (Blinding::default(), Vec::new()),
            operator.receipt(&executed),
        );
        Disclosure::new(executed.request, opening, Response::Rejected(0), receipt)
    }));
    Page {
        kept_after: 0,
        through,
        has_more,
        disclosures: seqs.iter().map(|seq| requests[seq - 1].clone()).collect(),
    }
}

type Lie = (&'static str, Rule, fn() -> Result<(), Violation>);

const LIES: [Lie; 13] = [
    ("a thief names another's key", Rule::ReadSignature, || {
        admit_new(NOW, |challenge| {
            let read = SignedRead::sign(&key(THIEF), SERVICE, challenge, NOW + 1, balance());
            let mut bytes = read.to_bytes();
            bytes[1..33].copy_from_slice(&key(CALLER).public_key().to_bytes());
            bytes
        })
    }),
    (
        "another service passes a read on",
        Rule::ReadSignature,
        || {
            admit_new(NOW, |challenge| {
                let other = ServiceId::from_bytes([2; 32]);
                SignedRead::sign(&key(CALLER), other, challenge, NOW + 1, balance()).to_bytes()
            })
        },
    ),
    ("a query passes for history", Rule::ReadSignature, || {
        // Both questions have 13 bytes.
        let (mut nonces, method) = (Nonces::default(), "8letters".into());
        let arguments = Vec::new();
        let bytes = sign(nonces.challenge(), Query { method, arguments }).to_bytes();
        admit::<HistoryRequest>(&mut nonces, &bytes, NOW)
    }),
    ("a read is held back", Rule::ReadExpiry, || {
        admit_new(NOW + 1, |challenge| sign(challenge, balance()).to_bytes())
    }),
    ("a read lasts too long", Rule::ReadExpiry, || {
        admit_new(NOW - 600, |challenge| sign(challenge, balance()).to_bytes())
    }),
    (
        "a read is replayed after a restart",
        Rule::ReadChallenge,
        || {
            admit_new(NOW, |_| {
                sign(Nonces::default().challenge(), balance()).to_bytes()
            })
        },
    ),
    ("a read is replayed", Rule::ReadNonce, || {
        let mut nonces = Nonces::default();
        let bytes = sign(nonces.challenge(), balance()).to_bytes();
        admit::<Query>(&mut nonces, &bytes, NOW).unwrap();
        admit::<Query>(&mut nonces, &bytes, NOW)
    }),
    ("a proxy answers", Rule::AnswerSignature, || {
        let read = sign([0; 32], balance());
        believe(&read, &answer(&read, THIEF))
    }),
    (
        "an old answer is given again",
        Rule::AnswerSignature,
        || {
            let [old, new] = [(); 2].map(|()| sign([0; 32], balance()));
            believe(&new, &answer(&old, OPERATOR))
        },
    ),
    ("a payment is listed twice", Rule::PageOrder, || {
        page(&[2, 2], 3, false).check_order(1)
    }),
    ("the last page's is listed again", Rule::PageOrder, || {
        page(&[1, 2], 3, false).check_order(1)
    }),
    ("the next page's is listed now", Rule::PageOrder, || {
        page(&[2, 3], 2, true).check_order(1)
    }),
    ("paging never ends", Rule::PageOrder, || {
        page(&[], 1, true).check_order(1)
    }),
];

pub(super) fn rules() -> impl Iterator<Item = Rule> {
    LIES.into_iter().map(|(_, rule, _)| rule)
}

#[test]
fn each_lie_is_refused_by_its_rule_and_by_no_other() {
    for now in [NOW, NOW - 599] {
        admit_new(now, |challenge| sign(challenge, balance()).to_bytes()).unwrap();
    }
    page(&[2, 3], 3, true).check_order(1).unwrap();
    for (name, rule, tell) in LIES {
        assert_eq!(tell().map_err(|found| found.rule()), Err(rule), "{name}");
        assert_eq!(without(rule, tell), Ok(()), "{name}");
    }
}

#[test]
fn no_mutation_of_a_read_or_of_its_answer_passes() {
    fn check<Q: Question>(question: Q, answer: &Q::Answer) {
        let read = sign([3; 32], question);
        fuzz("read", &read.to_bytes(), |bytes| {
            let mutant = SignedRead::<Q>::from_bytes(bytes).ok()?;
            assert_eq!(mutant.to_bytes(), bytes);
            mutant.verify(SERVICE, NOW).ok().map(|()| read.to_bytes())
        });
        let sound = read.answer(&key(OPERATOR), SERVICE, answer);
        fuzz("answer", &sound, |bytes| {
            let checked = read.check_answer(key(OPERATOR).public_key(), SERVICE, bytes);
            checked.ok().map(|_| sound.clone())
        });
    }
    let response = Response::Accepted(vec![1.into()]);
    check(
        balance(),
        &QueryAnswer {
            as_of: 1,
            time: Some(2),
            response,
        },
    );
    let (after, limit, wait) = (1, 2, 3);
    check(HistoryRequest { after, limit, wait }, &page(&[2], 3, true));
}
