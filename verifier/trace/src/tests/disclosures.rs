//! Lies told to someone who checks a disclosure without the trace. Each is refused by its rule, and
//! passes for an accepted and audited request once that rule is taken out.

use std::sync::LazyLock;

use sumac_primitives::{Blinding, Member, Response, Type};

use super::corruption::fuzz;
use super::stand_in::{CALLER, GOVERNOR, Operator, Plan, SUCCESSOR, genesis, key};
use super::without;
use crate::internal::{Attested, Closes, Entry, Executed, Inclusion, Replay};
use crate::merkle::{Hashing, Requests, Step, Tree};
use crate::{
    Attestation, Change, Charter, Disclosure, Fraud, Hash, ReceiptStatus, Release, Rule,
    SignedRequest, Verifier, Violation,
};

const AUDITOR: u8 = 7;
const STRANGER: u8 = 8;
const REJECTED: Response = Response::Rejected(0);

/// A program whose `transfer` takes this one argument.
fn release(argument: &str) -> Release {
    let mut plan = Plan::plain();
    plan.schema.methods[0].args = vec![Member::new(argument, Type::Uint(64))];
    plan.schema.methods[0].reasons = vec!["NoFunds".into()];
    plan.release()
}

static BANK: LazyLock<Release> = LazyLock::new(|| release("cents"));

fn accepted() -> Response {
    Response::Accepted(vec![true.into()])
}

/// The next request with its disclosure, not yet in the trace.
fn draft(operator: &mut Operator, amount: u64, response: Response) -> (Executed, Disclosure) {
    let (mut executed, service) = (operator.draft("transfer", &[]), operator.service());
    let (r, args) = (
        Blinding::from(crate::Fr::from(amount + 1)),
        vec![amount.into()],
    );
    let (method, backend, suite) = (&BANK.schema().methods[0], BANK.backend(), BANK.suite());
    let commitment = method.commit_request(backend, suite, r, &args).unwrap();
    executed.request = SignedRequest::sign(&key(CALLER), service, "transfer", commitment, 1000);
    let id = executed.request.id(service).to_bytes();
    executed.response = (method.commit_response(backend, suite, r, &id, &response)).unwrap();
    let (request, receipt) = (executed.request.clone(), operator.receipt(&executed));
    (
        executed,
        Disclosure::new(request, (r, args), response, receipt),
    )
}

fn pay(operator: &mut Operator, amount: u64, response: Response) -> Disclosure {
    let (executed, disclosure) = draft(operator, amount, response);
    operator.admit(&executed);
    disclosure
}

#[test]
fn a_disclosure_whose_time_is_outside_its_window_is_false() {
    let mut operator = super::time::timed_operator();
    let release = operator.chain.charter().release().clone();
    let (method, backend, suite) = (
        &release.schema().methods[3],
        release.backend(),
        release.suite(),
    );
    let (service, r) = (operator.service(), Blinding::default());
    for time in [199, 200, 300, 301] {
        let mut executed = operator.draft_at(time, None);
        let commitment = method.commit_request(backend, suite, r, &[]).unwrap();
        executed.request = SignedRequest::sign_within(
            &key(CALLER),
            service,
            "issue",
            commitment,
            9,
            Some(200..=300),
        );
        let id = executed.request.id(service).to_bytes();
        executed.response = method
            .commit_response(backend, suite, r, &id, &accepted())
            .unwrap();
        let receipt = operator.receipt(&executed);
        let disclosure = Disclosure::new(executed.request, (r, Vec::new()), accepted(), receipt);
        let check = || {
            disclosure
                .check(operator.chain.charter())
                .err()
                .map(|it| it.rule())
        };
        assert_eq!(check(), (time % 100 != 0).then_some(Rule::InWindow));
        assert_eq!(without(Rule::InWindow, check), None);
    }
}

fn attest(operator: &Operator, auditor: u8) -> Attestation {
    let mut verifier = Verifier::new(&operator.trace[..], operator.service())
        .accept_upgrade(operator.chain.charter().release().hash());
    verifier.run().unwrap();
    verifier.attest(&key(auditor), 1).unwrap()
}

/// A proof from trees that are built whole, and so apart from any index.
fn prove(operator: &Operator, seq: u64) -> Inclusion {
    fn path<H: Hashing>(leaves: &[Hash], index: usize) -> Vec<Step> {
        let mut tree = Tree::<H>::default();
        for (at, leaf) in leaves.iter().enumerate() {
            if at == index {
                tree.watch_next();
            }
            tree.push(*leaf);
        }
        tree.finish().1.unwrap()
    }
    let (service, mut requests, mut closes) = (operator.service(), Vec::new(), Vec::new());
    let mut replay = Replay::open(&operator.trace[..], None).unwrap();
    while let Some(step) = replay.step().unwrap() {
        match step.entry {
            Entry::Request(executed) => requests.push(executed),
            Entry::Close(close) => closes.push(close.signed),
            _ => {}
        }
    }
    let epoch = closes.partition_point(|close| close.end.last_seq < seq);
    let after = epoch.checked_sub(1).map_or(0, |at| closes[at].end.last_seq) as usize;
    let own = &requests[after..closes[epoch].end.last_seq as usize];
    let leaves = Vec::from_iter(own.iter().map(|request| request.merkle_leaf(service)));
    let all = Vec::from_iter(closes.iter().map(|close| close.merkle_leaf(service)));
    Inclusion {
        outcome: requests[seq as usize - 1].outcome(service),
        to_close: path::<Requests>(&leaves, seq as usize - after - 1),
        close: closes[epoch],
        to_root: path::<Closes>(&all, epoch),
    }
}

/// All that a checker is handed.
#[derive(Clone)]
struct Case {
    disclosure: Disclosure,
    attestation: Attestation,
    offered: Charter,
    proof: Inclusion,
}

impl Case {
    /// What an honest server and auditor give, once the operator has audited all.
    fn of(operator: &mut Operator, disclosure: Disclosure) -> Self {
        operator.audit();
        Self {
            proof: prove(operator, disclosure.receipt().seq().get()),
            attestation: attest(operator, AUDITOR),
            offered: operator.chain.charter().clone(),
            disclosure,
        }
    }

    fn check(&self) -> Result<ReceiptStatus, Violation> {
        let attested = Attested::new(&self.attestation, key(AUDITOR).public_key(), &self.offered)?;
        self.disclosure.check(&attested.verdict().charter)?;
        attested.check_receipt(self.disclosure.receipt(), &self.proof)
    }
}

/// An operator with a closed epoch, and requests in the next.
fn busy() -> Operator {
    let mut operator = Operator::new(genesis(&BANK, 1));
    operator.transfers(3);
    operator.audit();
    operator.transfers(2);
    operator
}

fn honest(response: Response) -> Case {
    let mut operator = busy();
    let disclosure = pay(&mut operator, 5, response);
    Case::of(&mut operator, disclosure)
}

/// An honest case, and that of a payment at the same `seq` in a history that no auditor saw.
fn forked() -> (Case, Case) {
    let mut operator = busy();
    let mut fork = operator.fork();
    let (real, other) = (
        pay(&mut operator, 5, accepted()),
        pay(&mut fork, 900, accepted()),
    );
    (Case::of(&mut operator, real), Case::of(&mut fork, other))
}

type Lie = (Rule, fn() -> Case);

const LIES: [Lie; 10] = [
    // A stranger signs the receipt of a real request.
    (Rule::Issued, || {
        let mut operator = busy();
        let own = std::mem::replace(&mut operator.key, key(STRANGER));
        let disclosure = pay(&mut operator, 5, accepted());
        operator.key = own;
        Case::of(&mut operator, disclosure)
    }),
    // A payment that never ran borrows the receipt of one under the same blinding.
    (Rule::OwnReceipt, || {
        let mut case = honest(accepted());
        let (method, r) = (&BANK.schema().methods[0], case.disclosure.blinding);
        case.disclosure.arguments = vec![900.into()];
        let more = method.commit_request(BANK.backend(), BANK.suite(), r, &[900.into()]);
        let service = case.offered.service();
        case.disclosure.request =
            SignedRequest::sign(&key(CALLER), service, "transfer", more.unwrap(), 1000);
        case
    }),
    (Rule::OwnArguments, || {
        let mut case = honest(accepted());
        case.disclosure.arguments = vec![900.into()];
        case
    }),
    (Rule::OwnResponse, || {
        let mut case = honest(REJECTED);
        case.disclosure.response = accepted();
        case
    }),
    // The operator attests its own fork.
    (Rule::AuditorSignature, || {
        let mut fork = busy();
        let disclosure = pay(&mut fork, 900, accepted());
        let case = Case::of(&mut fork, disclosure);
        let attestation = attest(&fork, STRANGER);
        Case {
            attestation,
            ..case
        }
    }),
    // The auditor signed this root, but for a service whose money is worth nothing.
    (Rule::AttestedService, || {
        let mut case = honest(accepted());
        let mut statement = case.attestation.statement;
        statement.service = genesis(&BANK, 2).id();
        case.attestation = statement.sign(&key(AUDITOR));
        case
    }),
    // The server hides the upgrade by which the same number counts something else.
    (Rule::AttestedAmendments, || {
        let mut operator = Operator::new(genesis(&BANK, 1));
        let offered = operator.chain.charter().clone();
        operator.amend(Change::Upgrade(release("mills")));
        let disclosure = pay(&mut operator, 5, accepted());
        let case = Case::of(&mut operator, disclosure);
        Case { offered, ..case }
    }),
    (Rule::UnderAttestation, || {
        let (Case { attestation, .. }, fork) = forked();
        Case {
            attestation,
            ..fork
        }
    }),
    (Rule::UnderClose, || {
        let (mut case, fork) = forked();
        (case.disclosure, case.proof.outcome) = (fork.disclosure, fork.proof.outcome);
        case
    }),
    // The server proves some request of the real history.
    (Rule::SameOutcome, || {
        let mut operator = busy();
        let disclosure = pay(&mut operator.fork(), 900, accepted());
        let real = pay(&mut operator, 5, accepted());
        let case = Case::of(&mut operator, real);
        Case {
            disclosure,
            proof: prove(&operator, 4),
            ..case
        }
    }),
];

pub(super) fn rules() -> impl Iterator<Item = Rule> {
    LIES.into_iter().map(|(rule, _)| rule)
}

#[test]
fn each_lie_is_refused_by_its_rule_and_by_no_other() {
    assert_eq!(honest(accepted()).check(), Ok(ReceiptStatus::Audited));
    for (rule, tell) in LIES {
        let case = tell();
        assert_eq!(case.check().map_err(|found| found.rule()), Err(rule));
        let outcome = without(rule, || case.check());
        assert_eq!(outcome, Ok(ReceiptStatus::Audited), "{rule}");
    }
}

#[test]
fn a_receipt_from_a_fork_is_evidence_against_the_key_of_its_time() {
    let mut operator = busy();
    let disclosure = pay(&mut operator.fork(), 900, accepted());
    let signer = operator.key.public_key();
    pay(&mut operator, 5, accepted());
    operator.audit();
    operator.hand_over();
    let case = Case::of(&mut operator, disclosure);
    let Ok(ReceiptStatus::Contradicted(evidence)) = case.check() else {
        panic!("there is no evidence");
    };
    let conviction = evidence.check(operator.service()).unwrap();
    assert_eq!(conviction.key, signer);
    assert_eq!(conviction.fraud, Fraud::BrokenReceipt { seq: 6 });
}

#[test]
fn an_amendment_that_the_auditor_did_not_see_changes_nothing_that_it_attested() {
    let mut case = honest(accepted());
    // The governor signs it for the start of the trace, where it would replace the receipt's key.
    let start = Operator::new(genesis(&BANK, 1)).chain;
    let change = Change::OperatorKey(key(SUCCESSOR).public_key());
    (case
        .offered
        .amend(start.sign_amendment(&key(GOVERNOR), change)))
    .unwrap();
    assert!(case.disclosure.check(&case.offered).is_err());
    assert_eq!(case.check(), Ok(ReceiptStatus::Audited));
}

#[test]
fn nothing_is_attested_of_a_trace_that_is_refused() {
    let mut operator = busy();
    operator.audit();
    *operator.trace.last_mut().unwrap() ^= 1;
    let mut verifier = Verifier::new(&operator.trace[..], operator.service());
    assert!(verifier.run().is_err());
    assert_eq!(verifier.attest(&key(AUDITOR), 1), None);
}

#[test]
fn no_change_of_one_byte_of_a_disclosure_passes() {
    for response in [accepted(), REJECTED] {
        let mut case = honest(response);
        let sound = case.disclosure.to_bytes();
        for at in 0..sound.len() {
            let mut bytes = sound.clone();
            bytes[at] ^= 1;
            if let Ok(disclosure) = Disclosure::from_bytes(&bytes) {
                case.disclosure = disclosure;
                assert!(case.check().is_err(), "byte {at}");
            }
        }
    }
}

#[test]
fn no_mutation_of_a_disclosure_an_attestation_or_a_proof_passes() {
    let mut operator = Operator::new(genesis(&BANK, 1));
    operator.hand_over();
    operator.transfers(2);
    let disclosure = pay(&mut operator, 5, accepted());
    operator.audit();
    let sound = Case::of(&mut operator, disclosure);
    macro_rules! fuzz_part {
        ($part:ident: $name:ident) => {
            fuzz(stringify!($name), &sound.$part.to_bytes(), |bytes| {
                let $part = $name::from_bytes(bytes).ok()?;
                assert_eq!($part.to_bytes(), bytes);
                let case = Case {
                    $part,
                    ..sound.clone()
                };
                (case.check() == Ok(ReceiptStatus::Audited)).then(|| sound.$part.to_bytes())
            })
        };
    }
    fuzz_part!(disclosure: Disclosure);
    fuzz_part!(attestation: Attestation);
    fuzz_part!(proof: Inclusion);
}
