//! The state of a trace after some of its entries, and the rules on what may come next.
//!
//! The operator writes through a [`Chain`] and the verifier reads through one, so they cannot
//! disagree on these rules. A chain leaves out what is costly: proofs, callers' signatures and the
//! memory of request ids.

mod state;
#[cfg(test)]
mod waived;

use crate::backend::spartan::audit::BagAudit;
use crate::backend::{Audit, Claim};
use crate::backlog::Backlog;
use crate::charter::Charter;
use crate::epochs::{Epochs, OpenEpoch};
use crate::layout::amendment::{Amendment, Change};
use crate::layout::close::{Close, NetBlinding};
use crate::layout::entry::{Cut, Entry, Executed};
use crate::layout::genesis::Genesis;
use crate::layout::hash::{Hash, ServiceId};
use crate::layout::key::SigningKey;
use crate::layout::label::Label;
use crate::layout::proposal::Proposal;
use crate::merkle::Tree;
use crate::rule::{Position, Rule, Violation};
use crate::time::Times;

/// The head of a trace once the entry whose bytes are `frame` follows `head`.
pub(crate) fn head_after(head: Hash, frame: &[u8]) -> Hash {
    Label::Chain.start().put(&head).raw(frame).hash()
}

/// What is needed to check or to write the next entry of a trace.
#[derive(Clone, Debug)]
pub struct Chain {
    charter: Charter,
    head: Hash,
    end: Position,
    executed: u64,
    backlog: Backlog,
    /// The requests since the last cut.
    tree: Tree,
    epochs: Epochs,
    audit: Audit,
    times: Times,
}

impl Chain {
    /// The state after the genesis, which a trace holds as `Entry::Genesis(genesis).to_bytes()`.
    pub fn new(genesis: Genesis) -> Self {
        let offset = Entry::Genesis(genesis.clone()).to_bytes().len() as u64;
        Self {
            head: Hash::from_bytes(genesis.id().to_bytes()),
            audit: Audit::new(genesis.release()),
            charter: Charter::new(genesis),
            end: Position { entry: 1, offset },
            executed: 0,
            backlog: Backlog::default(),
            tree: Tree::default(),
            epochs: Epochs::default(),
            times: Times::default(),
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
        self.epochs.closed.last_seq
    }

    /// The latest time that a request has, or 0.
    pub fn time(&self) -> u64 {
        self.times.latest
    }

    /// The latest time that an audited request has, or 0.
    pub(crate) fn audited_time(&self) -> u64 {
        self.times.audited
    }

    /// How many epochs are closed.
    pub fn epochs(&self) -> u64 {
        self.epochs.closed.epoch
    }

    /// The cut that awaits its close.
    pub fn open_cut(&self) -> Option<Cut> {
        self.epochs.open.map(|open| open.cut)
    }

    /// How many proofs of the state follow the open cut.
    pub fn audit_proofs(&self) -> u64 {
        self.audit.proofs()
    }

    /// What a Spartan trace holds of its open epoch.
    pub fn spartan(&self) -> Option<&BagAudit> {
        match &self.audit {
            Audit::Spartan(audit) => Some(audit),
            Audit::Groth16(_) => None,
        }
    }

    /// Whether an amendment may come now.
    fn is_settled(&self) -> bool {
        self.epochs.open.is_none() && self.executed == self.audited()
    }

    /// The cut that would end the running epoch here.
    pub fn next_cut(&self) -> Cut {
        let last = self.epochs.last_cut();
        Cut {
            epoch: last.epoch.saturating_add(1),
            last_seq: self.executed,
        }
    }

    /// Signs the close of the open cut, to be the very next entry. Two different closes of one
    /// epoch convict the operator, so a close must be durable before anyone sees it.
    pub fn sign_close(&self, operator: &SigningKey, blinding: NetBlinding) -> Option<Close> {
        let end = self.epochs.open?.end(self.head);
        let signed = end.sign(operator, self.service());
        Some(Close { signed, blinding })
    }

    /// Signs an amendment, to be the very next entry.
    pub fn sign_amendment(&self, governor: &SigningKey, change: Change) -> Amendment {
        let proposal = self.propose(&change);
        Amendment::new(&proposal, change, proposal.sign(governor))
    }

    /// What the governor must sign, for `change` to be the very next entry.
    pub fn propose(&self, change: &Change) -> Proposal {
        Proposal {
            service: self.service(),
            number: self.charter.next_amendment(),
            last_seq: self.executed,
            head: self.head,
            subject: change.subject(),
        }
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
        let claim = self.take(entry);
        #[cfg(test)]
        let claim = claim.or_else(|violation| self.take_if_waived(entry, violation));
        let claim = claim?;
        self.head = head_after(self.head, bytes);
        self.end = self.end.after(bytes);
        Ok(claim)
    }

    fn take(&mut self, entry: &Entry) -> Result<Option<Claim>, Violation> {
        match entry {
            Entry::Genesis(_) => return Err(Violation::malformed("a trace has only one genesis")),
            Entry::Batch(_)
            | Entry::Mapper(_)
            | Entry::Vectors(_)
            | Entry::Seal(_)
            | Entry::Argument(_) => {
                let (charter, backlog) = (&self.charter, &mut self.backlog);
                return (self.audit).take(entry, self.head, charter, &self.epochs, backlog);
            }
            Entry::Request(executed) => self.request(executed)?,
            Entry::Cut(cut) => self.cut(*cut)?,
            Entry::Close(close) => self.close(close)?,
            Entry::Amendment(amendment) => self.amend(amendment)?,
        }
        Ok(None)
    }

    fn request(&mut self, executed: &Executed) -> Result<(), Violation> {
        let (seq, name) = (executed.seq, executed.request.method());
        Rule::NextSeq.require(seq.get() - 1 == self.executed, || {
            format!("request {seq} comes after request {}", self.executed)
        })?;
        executed.request.check_expiry(seq)?;
        let method = self.charter.release().schema().method_named(name);
        let (number, method) = Rule::Method.require_some(method, || {
            format!("request {seq} calls {name:?}, which is no method")
        })?;
        let (found, due) = (executed.outputs.len(), method.output_widths().len());
        Rule::Outputs.require(found == due, || {
            format!("request {seq} has {found} outputs, and {name} publishes {due}")
        })?;
        let time = executed.request.check_time(method, &executed.outputs)?;
        let times = self.times.after(seq.get(), time)?;
        self.audit.request(number, executed, &mut self.backlog)?;
        self.times = times;
        self.count(executed);
        Ok(())
    }

    fn count(&mut self, executed: &Executed) {
        self.tree.push(executed.merkle_leaf(self.service()));
        self.executed = executed.seq.get();
    }

    fn cut(&mut self, cut: Cut) -> Result<(), Violation> {
        Rule::OneOpenCut.require(self.epochs.open.is_none(), || {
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
        self.epochs.open = Some(OpenEpoch { cut, root });
        self.audit.cut();
        self.times.cut = self.times.latest;
        Ok(())
    }

    fn close(&mut self, close: &Close) -> Result<(), Violation> {
        let (open, operator) = (
            self.epochs.require_open("a close")?,
            self.charter.operator(),
        );
        let Cut { epoch, last_seq } = open.cut;
        Rule::CloseSignature
            .require(close.signed.is_signed_by(operator, self.service()), || {
                format!("the close is not signed by the operator's key {operator}")
            })?;
        Rule::AllProven.require(self.proven() >= last_seq, || {
            format!(
                "epoch {epoch} closes with request {} unproven",
                self.proven() + 1
            )
        })?;
        open.check_end(close.signed.end, self.head)?;
        self.audit.close(epoch, close.blinding, &self.charter)?;
        self.epochs = Epochs {
            open: None,
            closed: open.cut,
        };
        self.times.audited = self.times.cut;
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
