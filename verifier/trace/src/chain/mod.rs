//! The state of a trace after some of its entries, and the rules on what may come next.
//!
//! The operator writes through a [`Chain`] and the verifier reads through one, so they cannot
//! disagree on these rules. A chain leaves out what is costly: proofs, callers' signatures and the
//! memory of request ids.

mod audit;
mod backlog;
mod state;

use sumac_primitives::{BatchStatement, BlindedDigest, CircuitId, DigestBlinding, Fr};

use self::audit::Audit;
use self::backlog::Backlog;
pub use self::backlog::MAX_UNPROVEN;
use crate::charter::Charter;
use crate::groth16::batch::Claim;
use crate::groth16::key::VerifyingKey;
use crate::layout::amendment::{Amendment, Change};
use crate::layout::close::Close;
use crate::layout::entry::{Batch, Cut, Entry, Executed, Mapper};
use crate::layout::genesis::Genesis;
use crate::layout::hash::{Hash, ServiceId};
use crate::layout::key::SigningKey;
use crate::layout::label::Label;
use crate::merkle::Tree;
use crate::rule::{Position, Rule, Violation};

/// What is needed to check or to write the next entry of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    charter: Charter,
    head: Hash,
    end: Position,
    executed: u64,
    backlog: Backlog,
    /// The requests since the last cut.
    tree: Tree,
    /// The digests of the batches of those requests.
    digests: BlindedDigest,
    /// The epoch that is cut and not yet closed.
    audit: Option<Audit>,
    /// The cut of the last closed epoch.
    closed: Cut,
    /// The records that the last closed epoch kept.
    kept: BlindedDigest,
}

impl Chain {
    /// The state after the genesis, which a trace holds as `Entry::Genesis(genesis).to_bytes()`.
    pub fn new(genesis: Genesis) -> Self {
        let offset = Entry::Genesis(genesis.clone()).to_bytes().len() as u64;
        Self {
            head: Hash::from_bytes(genesis.id().to_bytes()),
            charter: Charter::new(genesis),
            end: Position { entry: 1, offset },
            executed: 0,
            backlog: Backlog::default(),
            tree: Tree::default(),
            digests: BlindedDigest::default(),
            audit: None,
            closed: Cut {
                epoch: 0,
                last_seq: 0,
            },
            kept: BlindedDigest::default(),
        }
    }

    /// The genesis and the amendments so far.
    pub fn charter(&self) -> &Charter {
        &self.charter
    }

    /// The service id.
    pub fn service(&self) -> ServiceId {
        self.charter.service()
    }

    /// The hash of all entries so far.
    pub fn head(&self) -> Hash {
        self.head
    }

    /// Where the next entry goes: the number of entries and of bytes so far.
    pub fn end(&self) -> Position {
        self.end
    }

    /// The last `seq`, or 0.
    pub fn executed(&self) -> u64 {
        self.executed
    }

    /// The `seq` up to which every request is proven.
    pub fn proven(&self) -> u64 {
        self.backlog.oldest().map_or(self.executed, |seq| seq - 1)
    }

    /// How many requests no batch covers yet.
    pub fn unproven(&self) -> usize {
        self.backlog.len()
    }

    /// The `seq` of each unproven request of a method, in order.
    pub fn unproven_of(&self, method: u8) -> impl Iterator<Item = u64> {
        self.backlog.of(method).map(|slot| slot.seq.get())
    }

    /// The last `seq` of the last closed epoch, or 0.
    pub fn audited(&self) -> u64 {
        self.closed.last_seq
    }

    /// How many epochs are closed.
    pub fn epochs(&self) -> u64 {
        self.closed.epoch
    }

    /// The cut that awaits its close.
    pub fn open_cut(&self) -> Option<Cut> {
        self.audit.as_ref().map(|audit| audit.cut)
    }

    /// How many mappers follow the open cut.
    pub fn mappers(&self) -> u64 {
        self.audit.as_ref().map_or(0, |audit| audit.mappers)
    }

    /// Whether an amendment may come now.
    fn is_settled(&self) -> bool {
        self.audit.is_none() && self.executed == self.audited()
    }

    /// The cut that would end the running epoch here.
    pub fn next_cut(&self) -> Cut {
        let last = self.open_cut().unwrap_or(self.closed);
        Cut {
            epoch: last.epoch.saturating_add(1),
            last_seq: self.executed,
        }
    }

    /// Signs the close of the open cut, to be the very next entry. Two different closes of one
    /// epoch convict the operator, so a close must be durable before anyone sees it.
    pub fn sign_close(&self, operator: &SigningKey, blinding: DigestBlinding) -> Option<Close> {
        let signed = self
            .audit
            .as_ref()?
            .end(self.head)
            .sign(operator, self.service());
        Some(Close { signed, blinding })
    }

    /// Signs an amendment, to be the very next entry.
    pub fn sign_amendment(&self, governor: &SigningKey, change: Change) -> Amendment {
        let number = self.charter.next_amendment();
        Amendment::sign(
            governor,
            self.service(),
            number,
            self.executed,
            self.head,
            change,
        )
    }

    /// Takes `entry` as the next, and returns its bytes for the trace. If it breaks a rule,
    /// nothing changes.
    pub fn append(&mut self, entry: &Entry) -> Result<Vec<u8>, Violation> {
        let bytes = entry.to_bytes();
        self.apply(entry, &bytes)?;
        Ok(bytes)
    }

    /// Takes `entry`, whose frame is `bytes`. Returns what its proof must show, if it has one.
    pub(crate) fn apply(
        &mut self,
        entry: &Entry,
        bytes: &[u8],
    ) -> Result<Option<Claim>, Violation> {
        let mut claim = None;
        match entry {
            Entry::Genesis(_) => return Err(Violation::malformed("a trace has only one genesis")),
            Entry::Request(executed) => self.request(executed)?,
            Entry::Cut(cut) => self.cut(*cut)?,
            Entry::Batch(batch) => claim = self.batch(batch)?,
            Entry::Mapper(mapper) => claim = self.mapper(mapper)?,
            Entry::Close(close) => self.close(close)?,
            Entry::Amendment(amendment) => self.amend(amendment)?,
        }
        self.head = Label::Chain.start().put(&self.head).raw(bytes).hash();
        self.end = self.end.after(bytes);
        Ok(claim)
    }

    fn request(&mut self, executed: &Executed) -> Result<(), Violation> {
        let (seq, name) = (executed.seq, executed.request.method());
        Rule::NextSeq.require(seq.get() - 1 == self.executed, || {
            format!("request {seq} comes after request {}", self.executed)
        })?;
        executed.request.check_expiry(seq)?;
        let method = self.charter.release().schema().method_named(name);
        if let Some((number, method)) = Rule::Method.require_some(method, || {
            format!("request {seq} calls {name:?}, which is no method")
        })? {
            let (found, due) = (executed.outputs.len(), method.output_widths().len());
            Rule::Outputs.require(found == due, || {
                format!("request {seq} has {found} outputs, and {name} publishes {due}")
            })?;
            self.backlog.push(number, executed.slot())?;
        }
        self.tree
            .push(executed.outcome(self.service()).merkle_leaf());
        self.executed = seq.get();
        Ok(())
    }

    fn cut(&mut self, cut: Cut) -> Result<(), Violation> {
        Rule::OneOpenCut.require(self.audit.is_none(), || {
            format!(
                "epoch {} is cut before the one before it is closed",
                cut.epoch
            )
        })?;
        let due = self.next_cut();
        Rule::CutPosition.require(cut == due, || {
            format!(
                "the cut ends epoch {} at seq {}, where epoch {} ends at seq {}",
                cut.epoch, cut.last_seq, due.epoch, due.last_seq
            )
        })?;
        let (root, _) = std::mem::take(&mut self.tree).finish();
        self.audit = Some(Audit::new(
            cut,
            root,
            self.kept + std::mem::take(&mut self.digests),
        ));
        Ok(())
    }

    fn key(&self, id: CircuitId) -> Result<Option<VerifyingKey>, Violation> {
        let release = self.charter.release();
        Rule::KnownCircuit.require_some(release.circuit(id).map(|found| found.key.clone()), || {
            format!("the release has no circuit {}", id.name(release.schema()))
        })
    }

    fn batch(&mut self, batch: &Batch) -> Result<Option<Claim>, Violation> {
        let Batch {
            method,
            size,
            count,
            digest,
            ..
        } = *batch;
        let key = self.key(CircuitId::Batch { method, size })?;
        Rule::BatchSize.require((1..=size).contains(&count), || {
            format!("the batch claims {count} requests, in a circuit for 1 to {size}")
        })?;
        let cut = self.open_cut().unwrap_or(self.closed).last_seq;
        let slots = self.backlog.take(method, count.into(), cut)?;
        let is_before_cut = slots.first().is_some_and(|slot| slot.seq.get() <= cut);
        match &mut self.audit {
            Some(audit) if is_before_cut => audit.add_batch(digest),
            _ => self.digests += digest,
        }
        let params = self.charter.genesis().params().to_vec();
        // Without inputs no proof holds. The rules above leave no such case.
        let inputs: Vec<Fr> = BatchStatement {
            slots,
            params,
            digest,
        }
        .public_inputs(size)
        .unwrap_or_default();
        Ok(key.map(|key| Claim {
            key,
            proof: batch.proof.clone(),
            inputs,
        }))
    }

    fn mapper(&mut self, mapper: &Mapper) -> Result<Option<Claim>, Violation> {
        let key = self.key(CircuitId::Mapper { size: mapper.size })?;
        let no_cut = || "a mapper comes while no cut is open".into();
        if let Some(audit) = Rule::OpenCut.require_some(self.audit.as_mut(), no_cut)? {
            audit.reduce(&mapper.statement)?;
        }
        let inputs = mapper.statement.public_inputs();
        Ok(key.map(|key| Claim {
            key,
            proof: mapper.proof.clone(),
            inputs,
        }))
    }

    fn close(&mut self, close: &Close) -> Result<(), Violation> {
        let no_cut = || "a close comes while no cut is open".into();
        if let Some(audit) = Rule::OpenCut.require_some(self.audit.as_ref(), no_cut)? {
            let operator = self.charter.operator();
            Rule::CloseSignature
                .require(close.signed.is_signed_by(operator, self.service()), || {
                    format!("the close is not signed by the operator's key {operator}")
                })?;
            Rule::AllProven.require(self.proven() >= audit.cut.last_seq, || {
                format!(
                    "epoch {} closes with request {} unproven",
                    audit.cut.epoch,
                    self.proven() + 1
                )
            })?;
            self.kept = audit.close(close, self.head)?;
            self.closed = audit.cut;
        }
        self.audit = None;
        Ok(())
    }

    fn amend(&mut self, amendment: &Amendment) -> Result<(), Violation> {
        Rule::Settled.require(self.is_settled(), || {
            "an amendment comes while a cut is open or a request is not yet audited".into()
        })?;
        let place = (amendment.head, amendment.last_seq());
        Rule::AmendmentPosition.require(place == (self.head, self.executed), || {
            format!(
                "amendment {} was signed for another place or trace",
                amendment.number()
            )
        })?;
        self.charter.amend(amendment.clone())
    }
}
