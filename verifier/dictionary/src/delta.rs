//! What a validator holds of a state, and what a block changes in it.

use std::collections::BTreeSet;

use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, encode, fields};
use sumac_trace::internal::{Closes, TransactionId};
use sumac_trace::{Hash, Violation};

use crate::block::MAX_BLOCK_KEYS;
use crate::kzg::{Point, Setup};
use crate::rule::encoded;
use crate::slot::Slot;
use crate::tree::Tree;

/// The most buckets of a dictionary: room for a thousand million keys.
pub const MAX_BUCKETS: usize = 1 << 20;
/// The most positions that a block writes: two for each key, and two for each move that it causes.
const MAX_WRITTEN: usize = 4 * MAX_BLOCK_KEYS;

/// The commitment to each bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commitments(pub Vec<Point>);

impl Commitments {
    /// That of a bucket. One that does not exist is empty.
    pub(crate) fn of(&self, bucket: u32) -> Point {
        (self.0.get(bucket as usize).copied()).unwrap_or_else(Point::identity)
    }

    /// The tree whose root is in the header.
    pub fn tree(&self) -> Tree {
        Tree::new((0..).zip(&self.0).map(|(at, point)| Self::leaf(at, *point)))
    }

    pub(crate) fn leaf(bucket: u32, commitment: Point) -> Hash {
        Closes::leaf(&encode(&Replaced { bucket, commitment }))
    }
}

impl Wire for Commitments {
    fn write(&self, out: Writer) -> Writer {
        out.list(&self.0)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.list(MAX_BUCKETS).map(Self)
    }
}

/// The empty positions. Between blocks there are fewer than a bucket has slots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Free(pub(crate) BTreeSet<u32>);

/// Positions that follow each other.
struct Stretch {
    start: u32,
    length: u16,
}
fields!(Stretch: start, length);

impl Free {
    pub(crate) fn hash(&self) -> Hash {
        Label::FreePositions.start().put(self).hash()
    }
}

impl Wire for Free {
    fn write(&self, out: Writer) -> Writer {
        let positions = Vec::from_iter(self.0.iter().copied());
        let runs = positions.chunk_by(|lower, higher| higher - lower == 1);
        out.list(&Vec::from_iter(runs.map(|run| Stretch {
            start: run[0],
            length: run.len() as u16,
        })))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (mut free, mut least) = (BTreeSet::new(), 0);
        for Stretch { start, length } in input.list(Setup::WIDTH)? {
            let end = u64::from(start) + u64::from(length);
            if length == 0
                || u64::from(start) < least
                || end > (MAX_BUCKETS * Setup::WIDTH) as u64
                || free.len() + usize::from(length) >= Setup::WIDTH
            {
                return Err(input.malformed("has a wrong list of free positions"));
            }
            free.extend(start..end as u32);
            least = end + 1;
        }
        Ok(Self(free))
    }
}

/// A position's contents after a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Written {
    pub(crate) position: u32,
    pub(crate) slot: Option<Slot>,
}
fields!(Written: position, slot);

/// A bucket's commitment before a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Replaced {
    pub(crate) bucket: u32,
    pub(crate) commitment: Point,
}
fields!(Replaced: bucket, commitment);

/// A transaction of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Included {
    pub(crate) id: TransactionId,
    pub(crate) has_run: bool,
}
fields!(Included: id, has_run);

/// What a validator remembers of a block while that is in the window.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delta {
    /// By rising position.
    pub(crate) written: Vec<Written>,
    /// By rising bucket.
    pub(crate) replaced: Vec<Replaced>,
    pub(crate) included: Vec<Included>,
}
encoded!(Delta, "delta");

impl Delta {
    /// Each position that the block wrote, in rising order, with what it left there.
    pub fn written(&self) -> impl Iterator<Item = (u32, Option<&Slot>)> {
        (self.written.iter()).map(|it| (it.position, it.slot.as_ref()))
    }

    /// The buckets that it changed, added or removed, in rising order.
    pub fn buckets(&self) -> impl Iterator<Item = u32> {
        self.replaced.iter().map(|it| it.bucket)
    }

    pub(crate) fn hash(&self) -> Hash {
        Label::BlockDelta.start().put(self).hash()
    }
}

impl Wire for Delta {
    fn write(&self, out: Writer) -> Writer {
        (out.list(&self.written).list(&self.replaced)).list(&self.included)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            written: input.list(MAX_WRITTEN)?,
            replaced: input.list(MAX_WRITTEN)?,
            included: input.list(MAX_BLOCK_KEYS)?,
        })
    }
}
