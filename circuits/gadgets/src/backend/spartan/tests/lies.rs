//! Lies against the rows that a release holds. Those of a method's body are Groth16's too.

use sumac_primitives::{
    Fr, Seq, power_of_two,
    spartan::Part::{Drop, Open},
};

use super::{FRESH, FULL, NOW, SEQ, get, proving, shift, splitting, tell};
use crate::{
    backend::liar::lies,
    check::Check::{self, *},
};

/// The inputs of `get`: after `seq` and the caller, one block each.
const ARGUMENTS: usize = 2;
const RESPONSE: usize = 3;
const READ: usize = 4;
const WRITTEN: usize = 5;
/// The wires of a slot's three keys.
const LO: usize = 0;
const KEY: usize = 1;

lies! {
    other_arguments_than_were_signed: RequestCommitment => proving(get(FULL)).claim_other(ARGUMENTS);
    a_wrong_response: ResponseCommitment => proving(get(FULL)).claim_other(RESPONSE);
    a_wrong_published_value: Output => proving(tell(7)).claim_other(2);
    a_read_of_another_record_than_is_consumed: ReadMove => proving(get(FULL)).claim_other(READ);
    a_write_of_another_record_than_is_produced: WriteMove => proving(get(FULL)).claim_other(WRITTEN);
    a_record_consumed_by_a_second_access: ReadMove => proving(shift(FULL, FULL)).claim_other(READ + 2);
    a_record_produced_by_a_second_access: WriteMove => proving(shift(FULL, FULL)).claim_other(WRITTEN + 2);
    a_record_found_after_a_rejection: UnreadIsAbsent => proving(shift(FRESH, FULL)).set(PresentBit, 1, 1);
    a_seq_that_borrows_from_the_value: OldSeqRange => proving(get(FULL)).set(OldSeqRange, 0, -1);
    a_read_of_its_own_write: OldSeqEarlier => proving(get(FULL)).set(OldSeqRange, 0, SEQ);

    an_open_that_scales_its_gaps: SplitBit => splitting(Open).set(SplitBit, 0, 2);
    an_open_that_makes_a_present_record: SplitMoves => splitting(Open).claim_other(10);
    an_open_under_another_stamp: SplitMoves => splitting(Open).claim_other(6);
    a_gap_from_an_unused_slot: SplitMoves => splitting(Open).claim_other(12);
    a_drop_that_leaves_another_gap: SplitMoves => splitting(Drop).claim_other(2);
    the_key_below_opened_again: KeyAboveGapStart => splitting(Open).set(SplitMoves, KEY, 10);
    the_key_above_opened_again: KeyBelowGapEnd => splitting(Open).set(SplitMoves, KEY, 30);
    an_open_of_a_gap_of_its_own_time: GapEarlier => splitting(Open).set(GapEarlier, 0, NOW);
    a_drop_of_a_later_left_gap: GapEarlier => splitting(Drop).set(GapEarlier, 0, NOW + 1);
    a_drop_of_a_later_right_gap: GapEarlier => splitting(Drop).set(GapEarlier, 1, NOW + 1);
    a_drop_of_the_zero_entries: DroppedKeyNotZero => splitting(Drop)
        .set(SplitMoves, LO, 0).set(SplitMoves, KEY, 0).set(GapEarlier, 0, 0).set(DroppedSeqRange, 0, 0);
    a_live_record_dropped: DroppedSeqRange =>
        splitting(Drop).set(DroppedSeqRange, 0, power_of_two(Seq::BITS) + Fr::from(SEQ));
}
