//! The open and the drop circuit (clauses D7 and D8): a few gaps, each split or joined at a key.

use ark_ff::Field;
use sumac_primitives::{
    Fr, Layout, Seq,
    spartan::{Part, SPLITS, STAMP_BITS, Split},
};

use super::method::{Cursor, record};
use crate::{
    builder::under,
    check::{Check, WireKind},
    gadgets::{Bit, Wire, range_check},
};

/// Builds the circuit on the current builder. `time` is the count of the first slot, and the
/// slots past `splits` are unused.
///
/// Nothing here shows that a consumed entry is true: a false one spoils the close.
pub(super) fn build(layout: &Layout, part: Part, time: Fr, splits: &[Split]) {
    let mut inputs = Cursor(0);
    let time = inputs.given(time);
    for slot in 0..SPLITS {
        let (now, split) = (time + Fr::from(slot as u64), splits.get(slot));
        let used = under(Check::SplitBit, || {
            Bit::witness(WireKind::Secret, split.is_some())
        });
        let split = split.copied().unwrap_or_default();
        let keys = [split.lo, split.key, split.hi];
        let keys @ [lo, key, hi] = under(Check::SplitMoves, || keys.map(secret));
        let ([whole, left, right], seq) = match part {
            Part::Open => open(layout, used, keys, now, &split),
            _ => drop(used, key, now, &split),
        };
        let gaps = [lo, hi, whole, lo, key, left, key, hi, right];
        let record = record(layout, key, Bit::FALSE, Vec::new(), seq);
        inputs.bind(
            Check::SplitMoves,
            used.wire(),
            &[&gaps, &record[..]].concat(),
        );
    }
}

fn secret(value: Fr) -> Wire {
    Wire::witness(WireKind::Secret, value)
}

/// The stamp of a consumed gap. Every gap that was really made has a count for its stamp, so the
/// difference alone shows that it is earlier.
fn earlier(stamp: Fr, now: Wire) -> Wire {
    under(Check::GapEarlier, || {
        let stamp = secret(stamp);
        range_check(now - Wire::ONE - stamp, STAMP_BITS);
        stamp
    })
}

/// The three stamps and the record's `seq`. The ends of a true gap are at most 2²¹⁶, so neither
/// difference wraps.
fn open(
    layout: &Layout,
    used: Bit,
    [lo, key, hi]: [Wire; 3],
    now: Wire,
    split: &Split,
) -> ([Wire; 3], Wire) {
    let below = |low: Wire, high: Wire| range_check(high - low - used.wire(), layout.key_bits);
    under(Check::KeyAboveGapStart, || below(lo, key));
    under(Check::KeyBelowGapEnd, || below(key, hi));
    ([earlier(split.stamps[0], now), now, now], Wire::ZERO)
}

/// The same for a drop.
fn drop(used: Bit, key: Wire, now: Wire, split: &Split) -> ([Wire; 3], Wire) {
    // At key 0 the left gap and the record could be the zero entry, which costs nothing.
    under(Check::DroppedKeyNotZero, || {
        let inverse = key.value().inverse().unwrap_or_default();
        Wire::witness(WireKind::Inverse, inverse).enforce_product(key, used.wire());
    });
    let [_, left, right] = split.stamps;
    let stamps = [now, earlier(left, now), earlier(right, now)];
    // A wider `seq` would reach the flag and the value, and drop a live record.
    let seq = under(Check::DroppedSeqRange, || {
        let seq = secret(split.seq);
        range_check(seq, Seq::BITS);
        seq
    });
    (stamps, seq)
}
