//! The cases of `disclosures.json` whose genesis or amendments are refused.

use serde_json::Value;

use super::case::Standing::Refused;
use super::case::{Case, Description, replace};
use super::history::{History, OTHER_SERVICE, STRANGER, handover};
use super::programs::{AMOUNT, SPARTAN, poseidon, small, spartan, transfer};
use super::signatures::Point;
use crate::internal::wire::{Label, Writer, encode};
use crate::internal::{Proposal, schema_json};
use crate::tests::stand_in::{GOVERNOR, OPERATOR, genesis, key};
use crate::{Change, Genesis, PublicKey, Rule, ServiceId};

pub(super) fn all() -> Vec<Value> {
    [geneses(), releases(), amendments()].concat()
}

fn paid_under(genesis: Genesis) -> Case {
    let mut history = History::new(genesis);
    let shown = history.pay();
    Case::closed(history, &shown)
}

fn weak_key() -> PublicKey {
    PublicKey(Point::new(0u8, 1).bytes)
}

fn geneses() -> Vec<Value> {
    let release = spartan(small());
    let [own, other] = [1, 2].map(|code| genesis(&release, code));
    let body = |genesis: &Genesis| genesis.to_bytes().split_off(encode(genesis.header()).len());
    let described = |change: &dyn Fn(&mut Description)| {
        paid_under(own.clone()).with(|case| change(&mut case.description))
    };
    let unpinned = described(&|it| it.service = other.id());
    let swapped = described(&|it| replace(&mut it.genesis, &body(&own), &body(&other)));
    let operator = key(OPERATOR).public_key();
    let weak = Genesis::new(release, vec![1.into()], operator, weak_key(), [0; 32]).unwrap();
    vec![
        unpinned.entry(
            "the genesis is of another service",
            Refused(Rule::ServiceId),
        ),
        swapped.entry(
            "the header names other parameters",
            Refused(Rule::GenesisBody),
        ),
        paid_under(weak).entry(
            "the governor's key has small order",
            Refused(Rule::StrongKey),
        ),
    ]
}

/// Each genesis has one byte of its release changed, and a header and an id to match.
fn releases() -> Vec<Value> {
    let own = genesis(&spartan(small()), 1);
    let suite = 5 + schema_json(own.release().schema()).len();
    let entry = |(why, at, byte): (&str, usize, u8)| {
        let mut release = own.release().to_bytes();
        release[at] = byte;
        let body = Writer::new().list(own.params()).raw(&release).finish();
        let header = encode(own.header());
        let start = Writer::new().raw(&header[..header.len() - 32]);
        let header = start
            .put(&Label::GenesisBody.start().raw(&body).hash())
            .finish();
        let description = Description {
            service: ServiceId::from_bytes(Writer::new().raw(&header).hash().to_bytes()),
            genesis: [header, body].concat(),
            amendments: Vec::new(),
        };
        let case = paid_under(own.clone()).with(|case| case.description = description);
        case.entry(why, Refused(Rule::Encoding))
    };
    let changes = [
        ("a release of version 3", 0, 3),
        ("an unknown suite", suite, 3),
        ("an unknown backend", suite + 1, 2),
    ];
    changes.map(entry).into()
}

/// Each amendment comes after the attested ones, where it would otherwise be set aside.
fn amendments() -> Vec<Value> {
    let (sound, mut history) = (
        Case::audited(&SPARTAN, transfer(AMOUNT)),
        History::busy(&SPARTAN),
    );
    history.pay();
    let entry = |why, rule, offered: Vec<Vec<u8>>| {
        let case = sound.clone().with(|it| it.description.amendments = offered);
        case.entry(why, Refused(rule))
    };
    let signed =
        |signer, alter: fn(&mut Proposal)| history.amendment(handover(), signer, alter).to_bytes();
    let change = |change| vec![history.amendment(change, GOVERNOR, |_| {}).to_bytes()];
    let good = signed(GOVERNOR, |_| {});
    let with_byte = |at: usize, byte| vec![[&good[..at], &[byte], &good[at + 1..]].concat()];
    // The version and the place come before it.
    let kind = 1 + 4 + 8 + 32;
    let (unsigned, order) = (Rule::GovernorSignature, Rule::AmendmentOrder);
    vec![
        entry(
            "a stranger signs an amendment",
            unsigned,
            vec![signed(STRANGER, |_| {})],
        ),
        entry(
            "the operator signs an amendment",
            unsigned,
            vec![signed(OPERATOR, |_| {})],
        ),
        entry(
            "an amendment of another service",
            unsigned,
            vec![signed(GOVERNOR, |it| it.service = OTHER_SERVICE)],
        ),
        entry(
            "the first amendment is left out",
            order,
            vec![signed(GOVERNOR, |it| it.number = 2)],
        ),
        entry("an amendment comes twice", order, vec![good.clone(); 2]),
        entry(
            "an upgrade changes the suite",
            Rule::SameSuite,
            change(Change::Upgrade(spartan(poseidon(small())))),
        ),
        entry(
            "an upgrade changes the backend",
            Rule::SameBackend,
            change(Change::Upgrade(small().release())),
        ),
        entry(
            "a handover to a key of small order",
            Rule::StrongKey,
            change(Change::OperatorKey(weak_key())),
        ),
        entry("an amendment of version 2", Rule::Encoding, with_byte(0, 2)),
        entry(
            "an amendment of an unknown kind",
            Rule::Encoding,
            with_byte(kind, 3),
        ),
        entry(
            "a byte after a handover",
            Rule::Encoding,
            vec![[&good[..], &[0]].concat()],
        ),
    ]
}
