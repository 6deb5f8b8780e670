//! Lies in an audit, under a layout with the key in the head and one with the key apart.

use ark_ff::Field;
use sumac_primitives::{Fr, Layout, Record, Seq, power_of_two};

use super::{
    liar::{Inputs, Liar},
    lies,
};
use crate::{
    backend::groth16::mapper::mapper_job,
    check::{Check, Check::*},
    machine::Machine,
    prelude::*,
};

#[method]
fn narrow(cx: &Cx, key: Var<u32>) {
    cx.delete(Table::<u32, u64>::new(1), key);
}

#[method]
fn wide(cx: &Cx, key: Var<Address>) {
    cx.delete(Table::<Address, (u64, Fr)>::new(1), key);
}

/// The slots: a record that holds 50, one that holds 0, an absent one, and an unused slot.
const FULL: usize = 0;
const EMPTY: usize = 1;
const ABSENT: usize = 2;
const UNUSED: usize = 3;

fn auditing(program: Program) -> Liar {
    let machine = Machine::new(&program, Suite::Poseidon).unwrap();
    let (layout, table) = (machine.schema().layout, &machine.schema().tables[0]);
    let records = [(10, Some(50)), (20, Some(0)), (30, None)].map(|(key, value)| Record {
        key: layout.key(1, &table.key.widths(), &[key.into()]),
        value: value.map(|value| layout.value(&table.value.widths(), &[value.into(); 2])),
        seq: Seq::FIRST,
    });
    let job = mapper_job(records.into());
    let expected = job.statement(&layout, Suite::Poseidon).public_inputs();
    let liar = Liar::new(machine, 4, Inputs::Mapper(job));
    assert_eq!(liar.public_inputs(), expected);
    liar
}

fn inline() -> Liar {
    auditing(Program::new("inline").method::<narrow>())
}

fn apart() -> Liar {
    auditing(Program::new("apart").method::<wide>())
}

/// Drops the first record, hiding its flag and its value's first block above its seq.
fn drop_in_seq(liar: Liar) -> Liar {
    let hidden = power_of_two(Seq::BITS) + Fr::from(50) * power_of_two(Layout::VALUE_SHIFT);
    liar.set(KeptBit, FULL, 0)
        .set(DroppedIsZero, 0, 0)
        .change(MapperSeqRange, FULL, |seq| seq + hidden)
}

/// Opens the first record under the key before its own, which would let it stand beside a twin.
fn shift_key() -> Liar {
    let liar = inline().change(KeysRise, FULL, |key| key - Fr::ONE);
    liar.change(DroppedIsZero, FULL, |value| value + power_of_two(64))
}

/// Gives the second record the first one's key.
fn repeat_key(liar: Liar) -> Liar {
    liar.change(KeysRise, EMPTY, |key| key - Fr::from(10))
}

lies! {
    another_start: LoCommitment => inline().claim_other(0);
    another_end: HiCommitment => inline().claim_other(1);
    another_kept_digest: KeptDigest => inline().claim_other(2);
    another_dropped_digest: DroppedDigest => inline().claim_other(5);
    a_start_below_zero: LoRange => inline().set(LoRange, 0, -1);
    an_end_past_the_last_key: HiRange => inline().set(KeysRise, UNUSED, power_of_two(40));
    two_records_for_one_key: KeysRise => repeat_key(apart());
    keys_that_fall: KeysRise => inline().change(KeysRise, ABSENT, |key| key - Fr::from(25));
    a_twin_kept_in_an_unused_slot: KeptIsUsed => repeat_key(inline()).set(UsedBit, EMPTY, 0);
    a_slot_that_steps_back: UsedBit => inline().set(UsedBit, ABSENT, -1).change(KeysRise, ABSENT, |key| key - Fr::from(11));
    a_record_kept_twice_over: KeptBit => inline().set(KeptBit, EMPTY, 2);
    a_record_opened_under_another_key: MapperValueRange => shift_key();
    a_live_record_dropped_inside_its_seq: MapperSeqRange => drop_in_seq(inline());
    a_live_record_dropped_inside_its_seq_with_the_key_apart: MapperSeqRange => drop_in_seq(apart()).set(DroppedIsZero, 1, 0);
    a_live_record_dropped: DroppedIsZero => inline().set(KeptBit, FULL, 0);
    a_later_block_dropped: DroppedIsZero => apart().set(KeptBit, FULL, 0).set(DroppedIsZero, 0, 0);
}

#[test]
fn only_the_range_checks_stand_between_a_record_and_a_second_opening() {
    assert_eq!(shift_key().public_inputs(), inline().public_inputs());
    let first_hash = |liar: Liar| liar.private_wires()[liar.wires(Candidate)[FULL]];
    assert_eq!(first_hash(drop_in_seq(inline())), first_hash(inline()));
}
