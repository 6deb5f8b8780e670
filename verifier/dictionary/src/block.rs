//! Blocks.

use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, decode, fields};
use sumac_trace::{Hash, Violation};

use crate::header::SignedHeader;
use crate::kzg::Setup;
use crate::machine::Outcome;
use crate::rule::{Breach, Rule, encoded};
use crate::slot::Slot;
use crate::transaction::Bundle;

/// The most keys that a block's transactions declare in all, and the most transactions.
pub const MAX_BLOCK_KEYS: usize = 16_384;
/// The most bytes in a block's body.
pub(crate) const MAX_BODY_BYTES: usize = 24 << 20;

/// A transaction of a block, with what the sequencer says has come of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executed {
    /// The transaction, and its contexts.
    pub bundle: Bundle,
    /// Its outcome.
    pub outcome: Outcome,
}
fields!(Executed: bundle, outcome);

/// The contents of each position of a bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bucket(pub Vec<Option<Slot>>);

impl Wire for Bucket {
    fn write(&self, out: Writer) -> Writer {
        out.list(&self.0)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.list(Setup::WIDTH).map(Self)
    }
}

/// What a block holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    /// Its transactions, in order.
    pub transactions: Vec<Executed>,
    /// The buckets that its compaction removes, as they were before the block.
    pub buckets: Vec<Bucket>,
}

impl Wire for Body {
    fn write(&self, out: Writer) -> Writer {
        out.list(&self.transactions).list(&self.buckets)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let transactions = input.list(MAX_BLOCK_KEYS)?;
        // An empty position takes one byte here, and nearly a hundred in memory. No block can free more
        // positions than it has keys.
        let (mut buckets, mut positions) = (Vec::new(), 0);
        for _ in 0..input.get::<u32>()? {
            let bucket: Bucket = input.get()?;
            positions += bucket.0.len().max(1);
            if positions > MAX_BLOCK_KEYS {
                return Err(input.malformed("carries more buckets than any block removes"));
            }
            buckets.push(bucket);
        }
        Ok(Self {
            transactions,
            buckets,
        })
    }
}

pub(crate) fn body_hash(bytes: &[u8]) -> Hash {
    Label::BlockBody.start().raw(bytes).hash()
}

/// A signed header, and its body's bytes. Those stay bytes, since a body that cannot be decoded is
/// evidence too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The header.
    pub head: SignedHeader,
    pub(crate) body: Vec<u8>,
}
encoded!(Block, "block");

impl Block {
    /// Checks that its body is the one which the header names.
    pub fn check_whole(&self) -> Result<(), Breach> {
        Rule::Whole.require(
            body_hash(&self.body) == self.head.header.body,
            format_args!("the body is not that of block {}", self.head.number()),
        )
    }

    /// Its body, if that is the one which the header names.
    pub fn body(&self) -> Result<Body, Breach> {
        self.check_whole()?;
        Ok(decode(&self.body, "block")?)
    }
}

impl Wire for Block {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.head).sized(&self.body)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            head: input.get()?,
            body: input.sized(MAX_BODY_BYTES)?.into(),
        })
    }
}
