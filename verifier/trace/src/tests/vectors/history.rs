//! All that a client can see of a service, on either backend. It has no proofs and keeps no rule of
//! the trace, so its auditor attests a lie too, and only the client's own check is left to stop that.

use ark_ff::UniformRand;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sumac_primitives::Blinding;

use super::programs::{AMOUNT, Call, GROTH16, NOW, transfer};
use crate::internal::{Entry, EpochEnd, Executed, Inclusion, Proposal, Replay, SignedEpochEnd};
use crate::layout::attestation::{Amended, Ground, Statement};
use crate::merkle::{Closes, Hashing, Requests, Tree};
use crate::tests::stand_in::{CALLER, GOVERNOR, OPERATOR, Operator, SUCCESSOR, genesis, key};
use crate::{
    Amendment, Change, Charter, Disclosure, Fr, Genesis, Hash, Receipt, Release, Seq, ServiceId,
    SignedRequest, Verifier,
};

pub(super) const AUDITOR: u8 = 7;
pub(super) const STRANGER: u8 = 8;
pub(super) const OTHER_SERVICE: ServiceId = ServiceId::from_bytes([9; 32]);
/// What stands for every head of the trace. No client can check one.
const HEAD: Hash = Hash::from_bytes([5; 32]);

#[derive(Clone)]
pub(super) struct History {
    pub(super) charter: Charter,
    /// Whose key signs receipts and closes.
    pub(super) signer: u8,
    requests: Vec<Executed>,
    closes: Vec<SignedEpochEnd>,
}

/// The root of `leaves`, and each with its peak.
fn tree<H: Hashing>(leaves: impl Iterator<Item = Hash>) -> (Hash, Vec<(Hash, Hash)>) {
    let mut tree = Tree::<H>::default();
    let stored = leaves.map(|leaf| (leaf, tree.push(leaf))).collect();
    (tree.root(), stored)
}

impl History {
    pub(super) fn new(genesis: Genesis) -> Self {
        Self {
            charter: Charter::new(genesis),
            signer: OPERATOR,
            requests: Vec::new(),
            closes: Vec::new(),
        }
    }

    /// A closed epoch of three requests, and two more in the next.
    pub(super) fn busy(release: &Release) -> Self {
        let mut history = Self::new(genesis(release, 1));
        history.transfers(3);
        history.close();
        history.transfers(2);
        history
    }

    pub(super) fn service(&self) -> ServiceId {
        self.charter.service()
    }

    /// The next request, not yet in the history. Its blinding hangs on its `seq` alone.
    pub(super) fn draft(&self, call: Call) -> Disclosure {
        self.draft_with(call, |request| request)
    }

    /// The same, with a receipt for what `forge` makes of the signed request.
    pub(super) fn draft_with(
        &self,
        call: Call,
        forge: impl FnOnce(SignedRequest) -> SignedRequest,
    ) -> Disclosure {
        let (seq, service) = (self.next_seq(), self.service());
        let (release, method) = (self.charter.release(), &call.method);
        let (backend, suite) = (release.backend(), release.suite());
        let r = Blinding::from(Fr::rand(&mut ChaCha8Rng::seed_from_u64(seq.get())));
        let asked = method.commit_request(backend, suite, r, &call.arguments);
        let request = forge(SignedRequest::sign_within(
            &key(CALLER),
            service,
            &method.name,
            asked.unwrap(),
            seq.get().strict_add_signed(call.slack),
            call.window,
        ));
        let (id, signer) = (request.id(service), key(self.signer));
        let answer = method.commit_response(backend, suite, r, &id.to_bytes(), &call.response);
        let receipt = Receipt::sign(&signer, service, seq, id, answer.unwrap(), call.outputs);
        Disclosure::new(request, (r, call.arguments), call.response, receipt)
    }

    fn next_seq(&self) -> Seq {
        Seq::new(self.requests.len() as u64 + 1).unwrap()
    }

    /// Gives the request and the answer of `disclosure` the next `seq`.
    pub(super) fn record(&mut self, disclosure: &Disclosure) {
        self.requests.push(Executed {
            seq: self.next_seq(),
            request: disclosure.request.clone(),
            response: disclosure.receipt.response(),
            outputs: disclosure.receipt.outputs().to_vec(),
            points: None,
        });
    }

    pub(super) fn run(&mut self, call: Call) -> Disclosure {
        let disclosure = self.draft(call);
        self.record(&disclosure);
        disclosure
    }

    pub(super) fn pay(&mut self) -> Disclosure {
        self.run(transfer(AMOUNT))
    }

    pub(super) fn transfers(&mut self, count: u64) {
        for amount in 0..count {
            self.run(transfer(amount));
        }
    }

    fn audited(&self) -> u64 {
        self.closes.last().map_or(0, |close| close.end.last_seq)
    }

    fn requests_tree(&self, after: u64, through: u64) -> (Hash, Vec<(Hash, Hash)>) {
        let own = self.requests[after as usize..through as usize].iter();
        tree::<Requests>(own.map(|request| request.merkle_leaf(self.service())))
    }

    fn closes_tree(&self) -> (Hash, Vec<(Hash, Hash)>) {
        let closes = self.closes.iter();
        tree::<Closes>(closes.map(|close| close.merkle_leaf(self.service())))
    }

    pub(super) fn close(&mut self) {
        let last_seq = self.requests.len() as u64;
        let end = EpochEnd {
            epoch: self.closes.len() as u64 + 1,
            last_seq,
            head: HEAD,
            root: self.requests_tree(self.audited(), last_seq).0,
        };
        let close = end.sign(&key(self.signer), self.service());
        self.closes.push(close);
    }

    /// The next amendment, as `signer` signs it once `alter` has had its proposal.
    pub(super) fn amendment(
        &self,
        change: Change,
        signer: u8,
        alter: fn(&mut Proposal),
    ) -> Amendment {
        let mut proposal = Proposal {
            service: self.service(),
            number: self.charter.next_amendment(),
            last_seq: self.requests.len() as u64,
            head: HEAD,
            subject: change.subject(),
        };
        alter(&mut proposal);
        Amendment::new(&proposal, change, proposal.sign(&key(signer)))
    }

    fn amend(&mut self, change: Change) {
        self.close();
        let amendment = self.amendment(change, GOVERNOR, |_| {});
        self.charter.amend(amendment).unwrap();
    }

    pub(super) fn upgrade(&mut self, release: Release) {
        self.amend(Change::Upgrade(release));
    }

    pub(super) fn hand_over(&mut self) {
        self.amend(handover());
        self.signer = SUCCESSOR;
    }

    /// What an auditor would sign now.
    pub(super) fn statement(&self) -> Statement {
        let (service, audited) = (self.service(), self.audited());
        let timed = self.requests[..audited as usize].iter();
        let timed = timed.filter(|executed| executed.request.window().is_some());
        let times = timed.filter_map(|executed| executed.outputs.last());
        let (releases, amendments) = (self.charter.releases(), self.charter.amendments().iter());
        Statement {
            service,
            auditor: key(AUDITOR).public_key(),
            time: NOW + 1000,
            epochs: self.closes.len() as u64,
            audited,
            as_of: (times.max()).map_or(0, |time| sumac_primitives::low_u128(*time) as u64),
            closes: self.closes_tree().0,
            grounds: releases.map(|(_, release)| Ground::of(release)).collect(),
            amendments: amendments.map(|one| Amended::of(one, service)).collect(),
        }
    }

    /// What a server answers for `seq`, if a close holds that.
    pub(super) fn prove(&self, seq: u64) -> Option<Inclusion> {
        let epoch = self.closes.partition_point(|it| it.end.last_seq < seq);
        let close = *self.closes.get(epoch)?;
        let after = self.closes[..epoch].last().map_or(0, |it| it.end.last_seq);
        let proof = Inclusion::new(
            self.service(),
            &self.requests[seq as usize - 1],
            (after, &self.requests_tree(after, close.end.last_seq).1),
            close,
            (self.closes.len() as u64, &self.closes_tree().1),
        );
        Some(proof.unwrap())
    }
}

pub(super) fn handover() -> Change {
    Change::OperatorKey(key(SUCCESSOR).public_key())
}

#[test]
fn a_history_closes_and_attests_as_a_verified_trace_does() {
    let mut operator = Operator::new(genesis(&GROTH16, 1));
    operator.transfers(3);
    operator.audit();
    operator.hand_over();
    operator.transfers(2);
    operator.audit();

    let mut history = History::new(operator.chain.charter().genesis().clone());
    history.charter = operator.chain.charter().clone();
    let mut replay = Replay::open(&operator.trace[..], None).unwrap();
    while let Some(step) = replay.step().unwrap() {
        match step.entry {
            Entry::Request(executed) => history.requests.push(executed),
            Entry::Close(close) => {
                history.close();
                let own = std::mem::replace(history.closes.last_mut().unwrap(), close.signed).end;
                let head = close.signed.end.head;
                assert_eq!(EpochEnd { head, ..own }, close.signed.end);
            }
            _ => {}
        }
    }
    let mut verifier = Verifier::new(&operator.trace[..], operator.service());
    verifier.run().unwrap();
    let statement = history.statement();
    let attestation = verifier.attest(&key(AUDITOR), statement.time).unwrap();
    assert_eq!(attestation.statement, statement);
}
