//! SetKV: each record that a request reads leaves the set digest, and each that it writes joins.

use sumac_primitives::{Seq, hash::Domain};

use super::curve::Point;
use crate::{
    backend::binding,
    builder::under,
    check::{Check, WireKind},
    gadgets::{Bit, Hasher, Wire},
    request::{Cell, Contents, Setting},
};

/// Maps the records of one key to the curve (clause S1).
pub(super) struct RecordHasher {
    hasher: Hasher,
    /// The key's part of the head block.
    in_head: Wire,
}

impl RecordHasher {
    /// Assumes that `key` fits the layout.
    pub(super) fn new(Setting { suite, layout }: Setting, key: Wire) -> Self {
        let own_block = (!layout.inline).then_some(key);
        Self {
            hasher: Hasher::new(suite, Domain::RECORD, own_block.as_slice()),
            in_head: binding::key_in_head(&layout, key),
        }
    }

    /// The point of one record. It is another for each record only if `seq` and the value's first
    /// block are known to fit their room.
    pub(super) fn point(&self, present: Bit, mut value: Vec<Wire>, seq: Wire) -> Point {
        value[0] = binding::head(self.in_head, present, value[0], seq);
        Point::elligator(self.hasher.finish(&value))
    }
}

/// The request to which a cell belongs.
pub(super) struct Stamp {
    /// Below 2⁴⁰, and zero exactly when the slot is not in use.
    pub(super) seq: Wire,
    pub(super) in_use: Bit,
    pub(super) accepted: Bit,
}

/// Moves one cell's record through `digest`. `old_seq` is the stamp of the record that the prover
/// supplies, or `None` if it claims that the key is fresh.
///
/// Nothing here shows that the record is true or the key fresh: a false claim leaves a set that
/// no audit accepts.
pub(super) fn apply(
    setting: Setting,
    digest: Point,
    cell: &Cell,
    old_seq: Option<Seq>,
    stamp: &Stamp,
) -> Point {
    let stored = under(Check::StoredBit, || {
        Bit::witness(WireKind::Secret, old_seq.is_some())
    });
    under(Check::ReadOnce, || cell.first.or_zero(stored.wire()));
    under(Check::FreshIsAbsent, || {
        stored.or_zero(cell.old.present.wire())
    });

    let old_seq = binding::old_seq(old_seq, stamp.seq - stamp.in_use.wire());

    let layout = setting.layout;
    let hasher = RecordHasher::new(setting, cell.key + layout.key_prefix(cell.table.tag));
    let point = |contents: &Contents, seq| {
        let value = binding::value_blocks(&layout, cell, contents);
        hasher.point(contents.present, value, seq)
    };
    let read = point(&cell.old, old_seq).masked(stored);
    let written =
        point(&cell.current.or_else(stamp.accepted, &cell.old), stamp.seq).masked(cell.first);
    digest + -read + written
}
