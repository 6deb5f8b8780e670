//! The mapper circuit: a run of records with rising keys (clauses M1 to M5).

use sumac_primitives::{
    Blinding, Fr, Key, Record, Seq,
    groth16::{Boundary, MapperJob},
    hash::Domain,
};

use super::{curve::Point, setkv::RecordHasher};
use crate::{
    builder::under,
    check::{Check, WireKind},
    gadgets::{Bit, Hasher, Wire, range_check},
    request::Setting,
};

/// The positions of the public inputs.
const LO: usize = 0;
const HI: usize = 1;
const KEPT: usize = 2;
const DROPPED: usize = 4;

/// The state between two slots.
struct Run {
    key: Wire,
    kept: Point,
    dropped: Point,
}

/// A mapper of `records` from the lowest key, with nothing blinded.
pub(super) fn mapper_job(records: Vec<Record>) -> MapperJob {
    let (hi_blinding, kept_blinding, dropped_blinding) = Default::default();
    let lo = Boundary {
        key: Key::ZERO,
        blinding: Blinding::default(),
    };
    MapperJob {
        lo,
        records,
        hi_blinding,
        kept_blinding,
        dropped_blinding,
    }
}

/// Builds the circuit on the current builder. The slots past the job's records are unused.
///
/// Both ends and every step are below 2²¹⁶, and there are fewer than 2¹⁶ steps, so no sum wraps:
/// each key lies between the ends, and needs no range check of its own.
pub(super) fn build(setting: Setting, size: usize, job: &MapperJob) {
    let boundary = |key: Wire, r: Blinding, range: Check, commitment: Check, index: usize| {
        under(range, || range_check(key, setting.layout.key_bits));
        let r = Wire::witness(WireKind::Secret, r.into());
        let hash = Hasher::new(setting.suite, Domain::BOUNDARY, &[]).finish(&[r, key]);
        under(commitment, || hash.publish_product(Wire::ONE, index));
    };
    let lo = under(Check::LoRange, || {
        Wire::witness(WireKind::Secret, job.lo.key.into())
    });
    boundary(lo, job.lo.blinding, Check::LoRange, Check::LoCommitment, LO);
    let start = Run {
        key: lo,
        kept: Point::IDENTITY,
        dropped: Point::IDENTITY,
    };
    let end = (0..size).fold(start, |run, slot| {
        step(setting, &run, job.records.get(slot))
    });
    boundary(
        end.key,
        job.hi_blinding,
        Check::HiRange,
        Check::HiCommitment,
        HI,
    );

    let (kept, dropped) = (
        end.kept.blinded(job.kept_blinding),
        end.dropped.blinded(job.dropped_blinding),
    );
    under(Check::KeptDigest, || kept.publish(KEPT));
    under(Check::DroppedDigest, || dropped.publish(DROPPED));
}

fn step(setting: Setting, run: &Run, record: Option<&Record>) -> Run {
    let layout = setting.layout;
    let value = record.and_then(|record| record.value.as_ref());
    let used = under(Check::UsedBit, || {
        Bit::witness(WireKind::Secret, record.is_some())
    });
    let kept = under(Check::KeptBit, || {
        Bit::witness(WireKind::Secret, value.is_some())
    });
    under(Check::KeptIsUsed, || used.or_zero(kept.wire()));
    // `kept` implies `used`.
    let dropped = Bit::assume(used.wire() - kept.wire());

    let key = under(Check::KeysRise, || {
        let key = Wire::witness(
            WireKind::Secret,
            record.map_or(run.key.value(), |r| r.key.into()),
        );
        range_check(key - run.key - used.wire(), layout.key_bits);
        key
    });
    let seq = under(Check::MapperSeqRange, || {
        let seq = Wire::witness(
            WireKind::Secret,
            record.map_or(Fr::default(), |r| r.seq.into()),
        );
        range_check(seq, Seq::BITS);
        seq
    });
    let block = |i| {
        let honest = value
            .and_then(|value| value.blocks().get(i))
            .copied()
            .unwrap_or_default();
        let block = Wire::witness(WireKind::Secret, honest);
        kept.or_zero(block);
        block
    };
    let blocks: Vec<Wire> = under(Check::DroppedIsZero, || {
        (0..layout.value_blocks).map(block).collect()
    });
    // Away from the key, it does not matter how a kept record's blocks are split into fields.
    if layout.inline {
        under(Check::MapperValueRange, || {
            range_check(blocks[0], layout.head_bits)
        });
    }

    let point = RecordHasher::new(setting, key).point(kept, blocks, seq);
    Run {
        key,
        kept: run.kept + point.masked(kept),
        dropped: run.dropped + point.masked(dropped),
    }
}
