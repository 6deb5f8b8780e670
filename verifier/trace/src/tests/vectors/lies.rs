//! The false disclosures, attestations and proofs of `disclosures.json`.

use serde_json::Value;
use sumac_primitives::{Response, field_to_bytes, power_of_two};

use super::case::Standing::{Invalid, Unknown};
use super::case::{Case, Description, replace};
use super::history::{AUDITOR, History, OTHER_SERVICE, STRANGER, handover};
use super::programs::{
    AMOUNT, Call, GROTH16, NOW, SPARTAN, issue, small, spartan, stamp, transfer, upgraded,
};
use super::signatures::Point;
use crate::internal::Inclusion;
use crate::internal::wire::{decode, encode};
use crate::layout::attestation::{Ground, Statement};
use crate::tests::stand_in::{CALLER, GOVERNOR, OPERATOR, SUCCESSOR, key};
use crate::tests::without;
use crate::{
    Attestation, Disclosure, EXPIRY_WINDOW, Fr, Receipt, Release, Rule, ServiceId, SignedRequest,
};

pub(super) fn all() -> Vec<Value> {
    let cases = [
        receipts(),
        retired_keys(),
        openings(&GROTH16),
        openings(&SPARTAN),
        terms(),
        callers(),
        attestations(),
        attested_charters(),
        proofs(),
        encodings(),
    ];
    cases.concat()
}

fn honest(release: &Release) -> Case {
    Case::audited(release, transfer(AMOUNT))
}

impl Case {
    fn showing(mut self, change: impl FnOnce(&mut Disclosure)) -> Self {
        let mut disclosure = Disclosure::from_bytes(&self.disclosure).unwrap();
        change(&mut disclosure);
        self.disclosure = disclosure.to_bytes();
        self
    }

    /// With the same outcome in its receipt, as `signer` signs that for `service`.
    fn issued_by(self, signer: u8, service: Option<ServiceId>) -> Self {
        self.showing(|Disclosure { receipt, .. }| {
            let (seq, id, response) = (receipt.seq(), receipt.request(), receipt.response());
            let (service, outputs) = (service.unwrap_or(receipt.service()), receipt.outputs());
            *receipt = Receipt::sign(&key(signer), service, seq, id, response, outputs.to_vec());
        })
    }

    fn attested_by(mut self, signer: u8, change: impl FnOnce(&mut Statement)) -> Self {
        let mut statement = Attestation::from_bytes(&self.attestation)
            .unwrap()
            .statement;
        change(&mut statement);
        self.attestation = statement.sign(&key(signer)).to_bytes();
        self
    }

    fn proving(mut self, change: impl FnOnce(&mut Inclusion)) -> Self {
        let mut proof = Inclusion::from_bytes(&self.proof.unwrap()).unwrap();
        change(&mut proof);
        self.proof = Some(proof.to_bytes());
        self
    }
}

fn receipts() -> Vec<Value> {
    // Under Groth16 a response's commitment does not hang on the request's id.
    let more = History::busy(&GROTH16).draft(transfer(900));
    let borrowed = honest(&GROTH16).showing(|shown| {
        (shown.request, shown.arguments) = (more.request, more.arguments);
    });
    let issued = |why, case: Case| case.entry(why, Invalid(Rule::Issued));
    let by = |signer, service| honest(&SPARTAN).issued_by(signer, service);
    vec![
        issued("a stranger signs the receipt", by(STRANGER, None)),
        issued("the governor signs the receipt", by(GOVERNOR, None)),
        issued(
            "the receipt is of another service",
            by(OPERATOR, Some(OTHER_SERVICE)),
        ),
        borrowed.entry(
            "a payment borrows another's receipt",
            Invalid(Rule::OwnReceipt),
        ),
    ]
}

fn retired_keys() -> Vec<Value> {
    let mut history = History::busy(&SPARTAN);
    let early = history.pay();
    history.close();
    let attested = history.clone();
    let backdated = history.amendment(handover(), GOVERNOR, |it| it.last_seq = 0);
    history.hand_over();
    let late = history.pay();
    history.close();
    let pending = Case::of(&attested, &late);
    let described = |case: &mut Case| case.description = Description::of(&history.charter);
    let cases = [
        (
            "a retired key signs for the first seq after it",
            Case::of(&history, &late).issued_by(OPERATOR, None),
        ),
        (
            "a successor signs for the last seq before it",
            Case::of(&history, &early).issued_by(SUCCESSOR, None),
        ),
        (
            "a key signs that was retired beyond the attestation",
            pending.clone().with(described).issued_by(OPERATOR, None),
        ),
        ("a key signs whose amendment the server withholds", pending),
        (
            "a key that the auditor did not see signs for an audited seq",
            (Case::of(&attested, &early).issued_by(SUCCESSOR, None))
                .with(|case| case.description.amendments = vec![backdated.to_bytes()]),
        ),
    ];
    Vec::from(cases.map(|(why, case)| case.entry(why, Invalid(Rule::Issued))))
}

fn openings(release: &Release) -> Vec<Value> {
    let entry = |what, case: Case, rule| {
        case.entry(&format!("{}: {what}", release.backend()), Invalid(rule))
    };
    let arguments = |what, change: fn(&mut Vec<Fr>)| {
        let case = honest(release).showing(|shown| change(&mut shown.arguments));
        entry(what, case, Rule::OwnArguments)
    };
    let response = |what, call, response| {
        let case = Case::audited(release, call).showing(|shown| shown.response = response);
        entry(what, case, Rule::OwnResponse)
    };
    let (paid, rejected) = (transfer(AMOUNT), transfer(AMOUNT).rejected(0));
    vec![
        arguments("another amount", |leaves| leaves[2] = 900.into()),
        arguments("a leaf too wide, which packs to the same block", |leaves| {
            leaves[0] += power_of_two(48);
            leaves[1] -= Fr::from(1);
        }),
        response(
            "a rejection shown as accepted",
            rejected.clone(),
            paid.response.clone(),
        ),
        response("another reason", rejected, Response::Rejected(1)),
        response("another result", paid, Response::Accepted(vec![0.into()])),
    ]
}

fn terms() -> Vec<Value> {
    let paid = |change: fn(&mut Call)| transfer(AMOUNT).with(change);
    let timed = |change: fn(&mut Call)| stamp(NOW).with(change);
    let mut history = History::busy(&SPARTAN);
    let lies = [
        (
            "no such method",
            Rule::Method,
            paid(|it| it.method.name = "steal".into()),
        ),
        (
            "a method in another case",
            Rule::Method,
            paid(|it| it.method.name = "Transfer".into()),
        ),
        (
            "it ran just after its expiry",
            Rule::Expired,
            paid(|it| it.slack = -1),
        ),
        (
            "its expiry is just too far",
            Rule::ExpiryWindow,
            paid(|it| it.slack = EXPIRY_WINDOW as i64),
        ),
        (
            "a window for an untimed method",
            Rule::Window,
            paid(|it| it.window = Some(0..=NOW)),
        ),
        (
            "no window for a timed method",
            Rule::Window,
            timed(|it| it.window = None),
        ),
        (
            "it ran just before its window",
            Rule::InWindow,
            stamp(NOW - 1),
        ),
        (
            "it ran just after its window",
            Rule::InWindow,
            stamp(NOW + 61),
        ),
        (
            "its time is 2^64 too late",
            Rule::InWindow,
            timed(|it| it.outputs[1] += power_of_two(64)),
        ),
    ];
    let mut lies = Vec::from(lies.map(|(why, rule, call)| (why, rule, history.run(call))));
    history.upgrade(spartan(upgraded()));
    lies.push((
        "a method that an upgrade removed",
        Rule::Method,
        history.run(issue()),
    ));
    history.close();
    let entry = |(why, rule, shown)| Case::of(&history, &shown).entry(why, Invalid(rule));
    lies.into_iter().map(entry).collect()
}

fn callers() -> Vec<Value> {
    let history = History::busy(&SPARTAN);
    let forged = |forge: &dyn Fn(SignedRequest) -> SignedRequest| {
        let (shown, mut history) = (history.draft_with(transfer(AMOUNT), forge), history.clone());
        history.record(&shown);
        Case::closed(history, &shown)
    };
    let elsewhere = forged(&|it| {
        SignedRequest::sign(
            &key(CALLER),
            OTHER_SERVICE,
            it.method(),
            it.commitment(),
            it.expiry(),
        )
    });
    let resigned = |request: SignedRequest, named: Point, signer: Point| {
        let (caller, message, signature) = request.signature_parts(history.service());
        let mut bytes = request.to_bytes();
        replace(&mut bytes, &caller.to_bytes(), &named.bytes);
        replace(
            &mut bytes,
            &signature,
            &signer.sign(Point::new(5u8, 0), &message),
        );
        without(Rule::StrongKey, || SignedRequest::from_bytes(&bytes)).unwrap()
    };
    let [caller, stranger] = [CALLER, STRANGER].map(|holder| Point::of(&key(holder), 0));
    let weak = Point::new(0u8, 1);
    let unsigned = Invalid(Rule::RequestSignature);
    vec![
        elsewhere.entry("the caller signed for another service", unsigned),
        forged(&|it| resigned(it, caller, stranger))
            .entry("a stranger signs for the caller", unsigned),
        forged(&|it| resigned(it, weak, weak))
            .entry("the caller's key has small order", Invalid(Rule::StrongKey)),
    ]
}

fn attestations() -> Vec<Value> {
    let stranger = key(STRANGER).public_key();
    let by = |signer, change: &dyn Fn(&mut Statement)| honest(&SPARTAN).attested_by(signer, change);
    let unsigned = |why, case: Case| case.entry(why, Unknown(Rule::AuditorSignature));
    let elsewhere = by(AUDITOR, &|it| it.service = OTHER_SERVICE);
    vec![
        unsigned(
            "another auditor attests",
            by(STRANGER, &|it| it.auditor = stranger),
        ),
        unsigned("a stranger signs for the auditor", by(STRANGER, &|_| {})),
        unsigned(
            "the auditor signs in another's name",
            by(AUDITOR, &|it| it.auditor = stranger),
        ),
        elsewhere.entry(
            "the attestation is of another service",
            Unknown(Rule::AttestedService),
        ),
    ]
}

fn attested_charters() -> Vec<Value> {
    let mut history = History::busy(&SPARTAN);
    let shown = history.run(stamp(NOW));
    let other = history.amendment(handover(), GOVERNOR, |it| it.head = SPARTAN.hash());
    history.hand_over();
    let handed = Case::of(&history, &shown);
    history.transfers(1);
    history.upgrade(spartan(upgraded()));
    let shown = history.run(stamp(NOW));
    let upgraded = Case::closed(history, &shown);

    let offering = |amendments| {
        handed
            .clone()
            .with(|it| it.description.amendments = amendments)
    };
    let grounded =
        |release, ground| honest(release).attested_by(AUDITOR, |it| it.grounds = vec![ground]);
    let no_setup = decode(&[&GROTH16.hash().to_bytes()[..], &[0]].concat(), "ground").unwrap();
    let misplaced = handed.clone().attested_by(AUDITOR, |statement| {
        let mut bytes = encode(&statement.amendments[0]);
        bytes[7] += 1;
        statement.amendments[0] = decode(&bytes, "amended").unwrap();
    });
    let cases = [
        (
            "the server withholds an attested handover",
            offering(Vec::new()),
        ),
        (
            "the server has another amendment in its place",
            offering(vec![other.to_bytes()]),
        ),
        (
            "the server withholds an attested upgrade",
            upgraded.with(|it| it.description.amendments.truncate(1)),
        ),
        ("an amendment is attested at another seq", misplaced),
        (
            "another release is attested",
            grounded(&SPARTAN, Ground::of(&spartan(small()))),
        ),
        (
            "keys from one party are attested as no setup",
            grounded(&GROTH16, no_setup),
        ),
    ];
    Vec::from(cases.map(|(why, case)| case.entry(why, Unknown(Rule::AttestedAmendments))))
}

fn proofs() -> Vec<Value> {
    let mut history = History::busy(&SPARTAN);
    let unrun = history.draft(transfer(900));
    let shown = history.pay();
    history.close();
    let proved = |history: &History, seq| history.prove(seq).map(|proof| proof.to_bytes());
    let real = Case::of(&history, &shown);
    let fork =
        Case::audited(&SPARTAN, transfer(900)).with(|it| it.attestation = real.attestation.clone());
    let grafted =
        Case::of(&history, &unrun).proving(|it| it.outcome = unrun.receipt.outcome.clone());
    let unrelated = Case::of(&history, &unrun).with(|it| it.proof = proved(&history, 4));
    let short = real.clone().proving(|it| it.to_close.clear());
    history.hand_over();
    let longer = real.with(|it| it.proof = proved(&history, 6));
    history.record(&unrun);
    history.close();
    let successors = Case::of(&history, &unrun).with(|it| it.proof = proved(&history, 7));
    let [root, close, same] =
        [Rule::UnderAttestation, Rule::UnderClose, Rule::SameOutcome].map(Unknown);
    vec![
        fork.entry("the proof is from a fork that no auditor saw", root),
        longer.entry("the proof is into more closes than are attested", root),
        grafted.entry("the proof has an outcome that its close lacks", close),
        short.entry("the proof has no path to its close", close),
        unrelated.entry("the proof is of another request at another seq", same),
        successors.entry("it ran at another seq, under a close of another key", same),
    ]
}

fn encodings() -> Vec<Value> {
    let sound = honest(&SPARTAN);
    let shown = Disclosure::from_bytes(&sound.disclosure).unwrap();
    let disclosure = |why, change: &dyn Fn(&mut Vec<u8>)| {
        let case = sound.clone().with(|case| change(&mut case.disclosure));
        case.entry(why, Invalid(Rule::Encoding))
    };
    let version = |why, part: Vec<u8>, version: u8| {
        disclosure(why, &|it| {
            replace(it, &part, &[&[version], &part[1..]].concat())
        })
    };
    let other = |why, change: fn(&mut Case)| {
        sound
            .clone()
            .with(change)
            .entry(why, Unknown(Rule::Encoding))
    };
    let mut wrapped = field_to_bytes(-Fr::from(1));
    wrapped[31] += 1 + AMOUNT as u8;
    vec![
        disclosure("a byte after the disclosure", &|it| it.push(0)),
        disclosure("the disclosure is cut short", &|it| {
            it.truncate(it.len() - 1)
        }),
        disclosure("a disclosure of version 2", &|it| {
            replace(it, b"/v1/", b"/v2/")
        }),
        disclosure("an argument plus the field's order", &|it| {
            replace(it, &field_to_bytes(AMOUNT.into()), &wrapped)
        }),
        version("a request of version 0", shown.request.to_bytes(), 0),
        version("a request of version 3", shown.request.to_bytes(), 3),
        version("a receipt of version 2", shown.receipt.to_bytes(), 2),
        other("a byte after the attestation", |it| it.attestation.push(0)),
        other("an attestation of version 2", |it| {
            replace(&mut it.attestation, b"/v1/", b"/v2/")
        }),
        other("a byte after the proof", |it| {
            it.proof.as_mut().unwrap().push(0)
        }),
        other("a proof of version 2", |it| {
            it.proof.as_mut().unwrap()[0] = 2
        }),
        other("a step's side is neither 0 nor 1", |case| {
            *case
                .proof
                .as_mut()
                .unwrap()
                .iter_mut()
                .nth_back(32)
                .unwrap() = 2;
        }),
    ]
}
