//! Holding a receipt against a trace.

use std::io::Read;

use super::{Against, Evidence};
use crate::chain::Chain;
use crate::layout::entry::Entry;
use crate::layout::receipt::{Outcome, Receipt};
use crate::merkle::{self, Tree};
use crate::reader::TraceError;
use crate::verify::Verifier;
use crate::verify::verdict::Verdict;

/// What a trace makes of a receipt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReceiptStatus {
    /// The operator's key that counts for its `seq` did not sign it.
    NotIssued,
    /// The trace does not reach its `seq`, or the verifier [stops before](Verdict::stops_before)
    /// it. In the second case it is not known whether the operator issued it.
    Pending,
    /// The trace differs from it, but only after the last closed epoch. That part is not signed,
    /// so anyone could have made it.
    Disputed,
    /// The request is in the trace, and its epoch is not yet closed or published, or the verdict
    /// does not [count](Verdict::counts).
    Included,
    /// The request is in a closed epoch.
    Audited,
    /// A closed epoch contradicts it.
    Contradicted(Box<Evidence>),
}

/// Follows a trace, keeping the Merkle path of the first request that contradicts a receipt.
struct Watch<'a> {
    receipt: &'a Receipt,
    tree: Tree,
    is_included: bool,
    /// The contradicting request, until its epoch is closed.
    leaf: Option<Outcome>,
    /// Its path, once its epoch is cut.
    path: Option<Vec<merkle::Step>>,
    evidence: Option<Evidence>,
}

impl Watch<'_> {
    fn see(&mut self, chain: &Chain, entry: &Entry) {
        match entry {
            Entry::Request(executed) => {
                let outcome = executed.outcome(chain.service());
                let hash = outcome.merkle_leaf();
                self.is_included |= outcome == self.receipt.outcome;
                if self.leaf.is_none() && outcome.contradicts(&self.receipt.outcome) {
                    self.tree.watch_next();
                    self.leaf = Some(outcome);
                }
                self.tree.push(hash);
            }
            Entry::Cut(_) => self.path = std::mem::take(&mut self.tree).finish().1,
            Entry::Close(close) => {
                if let Some(path) = self.path.take()
                    && let Some(leaf) = self.leaf.take()
                    && self.evidence.is_none()
                {
                    let against = Against::Receipt(self.receipt.clone(), leaf, path);
                    self.evidence = Evidence::new(chain.charter(), close.signed, against);
                }
            }
            _ => {}
        }
    }

    fn status(self, verdict: &Verdict) -> ReceiptStatus {
        let (receipt, charter) = (self.receipt, &verdict.charter);
        let is_issued = charter.issued(receipt);
        // The operator's key may have been replaced in the part that was not read.
        let is_key_unknown =
            receipt.service() == charter.service() && verdict.stops_before(receipt.seq().get());
        match self.evidence {
            _ if !is_issued && is_key_unknown => ReceiptStatus::Pending,
            _ if !is_issued => ReceiptStatus::NotIssued,
            Some(evidence) => ReceiptStatus::Contradicted(Box::new(evidence)),
            None if self.is_included && verdict.reaches(Some(receipt.seq().get())) => {
                ReceiptStatus::Audited
            }
            None if self.is_included => ReceiptStatus::Included,
            None if self.leaf.is_some() => ReceiptStatus::Disputed,
            None => ReceiptStatus::Pending,
        }
    }
}

impl<R: Read> Verifier<R> {
    /// Verifies the whole trace, in place of [`Self::run`], and says what it makes of `receipt`.
    ///
    /// A contradiction is returned even if the trace turns invalid or unreadable after the close
    /// that shows it, so that an operator cannot withhold evidence by spoiling its own trace. The
    /// verdict is then of the part before, and [`Self::run`] gives the fault.
    pub fn check_receipt(
        &mut self,
        receipt: &Receipt,
    ) -> Result<(ReceiptStatus, Verdict), TraceError> {
        let tree = Tree::default();
        let mut watch = Watch {
            receipt,
            tree,
            is_included: false,
            leaf: None,
            path: None,
            evidence: None,
        };
        let verdict = match self.observe(&mut |chain, step| watch.see(chain, &step.entry)) {
            Err(error) if watch.evidence.is_some() => self.verdict().ok_or(error)?,
            outcome => outcome?,
        };
        Ok((watch.status(&verdict), verdict))
    }
}
