//! The proof that a signed block has a transaction, with its outcome.

use sumac_trace::Hash;
use sumac_trace::internal::wire::{Label, fields};
use sumac_trace::internal::{Closes, DictionaryId, TransactionId};

use crate::block::Executed;
use crate::genesis::Genesis;
use crate::header::SignedHeader;
use crate::machine::Outcome;
use crate::rule::{Breach, Rule, encoded};
use crate::tree::{Path, Tree};

/// The sequencer's word on one transaction. Every validator holds it to that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The block.
    pub head: SignedHeader,
    /// The transaction's place among all of the dictionary, from 1.
    pub seq: u64,
    /// The transaction.
    pub id: TransactionId,
    /// What has come of it.
    pub outcome: Outcome,
    path: Path,
}
fields!(Receipt: head, seq, id, outcome, path);
encoded!(Receipt, "receipt");

impl Receipt {
    /// Checks that the sequencer has signed a block with it.
    pub fn check(&self, genesis: &Genesis) -> Result<(), Breach> {
        self.head.check(genesis)?;
        Rule::Included.require(
            self.path.root(leaf(self.seq, &self.id, &self.outcome)) == self.head.header.receipts,
            format_args!("block {} does not have the receipt", self.head.number()),
        )
    }
}

fn leaf(seq: u64, id: &TransactionId, outcome: &Outcome) -> Hash {
    let out = Label::BlockReceipt.start().put(&seq).put(id);
    Closes::leaf(&out.put(outcome).finish())
}

/// The outcomes of one block, which give the receipt of each.
#[derive(Debug)]
pub struct Receipts {
    /// How many transactions came before the block.
    before: u64,
    outcomes: Vec<(TransactionId, Outcome)>,
    tree: Tree,
}

impl Receipts {
    pub(crate) fn new(before: u64, outcomes: Vec<(TransactionId, Outcome)>) -> Self {
        let numbered = (before + 1..).zip(&outcomes);
        Self {
            tree: Tree::new(numbered.map(|(seq, (id, outcome))| leaf(seq, id, outcome))),
            before,
            outcomes,
        }
    }

    /// Those of the block with this header and these transactions.
    pub fn of(dictionary: DictionaryId, head: &SignedHeader, transactions: &[Executed]) -> Self {
        let outcome = |it: &Executed| (it.bundle.transaction().id(dictionary), it.outcome.clone());
        let before = (head.header.transactions).saturating_sub(transactions.len() as u64);
        Self::new(before, transactions.iter().map(outcome).collect())
    }

    pub(crate) fn root(&self) -> Hash {
        self.tree.root()
    }

    /// The transactions, in order.
    pub fn ids(&self) -> impl Iterator<Item = TransactionId> {
        self.outcomes.iter().map(|(id, _)| *id)
    }

    /// The receipt of the transaction at `index` in the block, whose header is `head`.
    pub fn get(&self, head: SignedHeader, index: usize) -> Receipt {
        let (id, outcome) = self.outcomes[index].clone();
        Receipt {
            head,
            seq: self.before + 1 + index as u64,
            id,
            outcome,
            path: self.tree.path(index),
        }
    }
}
