//! Lies about requests.

use std::collections::BTreeMap;

use ark_ff::Field;
use sumac_primitives::{
    Fr, Record, Seq,
    groth16::{BatchJob, DigestBlinding},
    power_of_two,
};

use super::{
    liar::{Inputs, Liar},
    lies,
};
use crate::{
    Call,
    check::{Check, Check::*, WireKind},
    machine::{Invocation, Machine},
    prelude::*,
};

const CELLS: Table<u32, u64> = Table::new(1);
/// Keys in the state: one that holds 50, one that holds 0, and one that was never written.
const FULL: u32 = 1;
const EMPTY: u32 = 2;
const FRESH: u32 = 3;
const SEQ: u64 = 9;

#[derive(Reason)]
enum Refusal {
    Zero,
}

#[method]
fn get(cx: &Cx, key: Var<u32>) -> Var<u64> {
    cx.get(CELLS, key)
}

#[method]
fn shift(cx: &Cx, from: Var<u32>, to: Var<u32>) {
    cx.update(CELLS, from, |value| value - 1);
    cx.update(CELLS, to, |value| value + 1);
}

#[method]
fn tell(cx: &Cx, value: Var<u8>) {
    cx.require(!value.is_zero(), Refusal::Zero);
    cx.publish("value", value);
}

#[method]
fn sum(_cx: &Cx, a: Var<u8>, b: Var<u8>) -> Var<u8> {
    a + b
}

#[method]
fn product(_cx: &Cx, a: Var<u8>, b: Var<u8>) -> Var<u8> {
    a * b
}

#[method]
fn ratio(_cx: &Cx, a: Var<u8>, b: Var<u8>) -> Var<(u8, u8)> {
    a.div_rem(b)
}

#[method]
fn square(_cx: &Cx, a: Var<u8>) -> Var<u8> {
    Var::<u8>::from_fp(&(a.to_fp() * a.to_fp()))
}

#[method]
fn root(cx: &Cx, wanted: Var<bool>, square: Var<u16>) -> Var<u8> {
    cx.when(wanted, || {
        let find = |view: &crate::View| view.value(square).isqrt() as u8;
        cx.hint(find, |root| {
            (root.cast::<u16>() * root.cast()).equals(square)
        })
    })
}

/// An honest prover of one request, in a batch with room for two.
fn proving<R: Data>(call: Call<R>) -> Liar {
    let program = Program::new("probe")
        .method::<get>()
        .method::<shift>()
        .method::<tell>()
        .method::<sum>();
    let program = program
        .method::<product>()
        .method::<ratio>()
        .method::<square>()
        .method::<root>();
    proving_with(&program, call)
}

pub(super) fn proving_with<R: Data>(program: &Program, call: Call<R>) -> Liar {
    let machine = Machine::new(program, Suite::Mimc).unwrap();
    let layout = machine.schema().layout;
    let records = BTreeMap::from([(FULL, 50), (EMPTY, 0)].map(|(key, value)| {
        let key = layout.key(1, &[32], &[key.into()]);
        (
            key,
            Record {
                key,
                value: Some(layout.value(&[64], &[value.into()])),
                seq: Seq::FIRST,
            },
        )
    }));
    let (method, _) = machine.schema().method_named(call.method_name()).unwrap();
    let call = Invocation {
        method,
        caller: Sim::address("ann"),
        time: 1_000,
        args: call.args(),
        params: &[],
    };
    let execution = machine.execute(&call, &mut &records).unwrap();
    let old_seq = |key: &_| Some(records.get(key)?.seq);
    let request = execution.commit(&call, Seq::new(SEQ).unwrap(), Fr::from(77).into(), old_seq);
    let blinding = DigestBlinding::from_uniform_bytes(&[5; 64]);
    let job = BatchJob {
        method,
        params: Vec::new(),
        requests: vec![request],
        blinding,
    };
    let expected = job
        .statement(machine.schema(), Suite::Mimc)
        .unwrap()
        .public_inputs(2)
        .unwrap();
    let liar = Liar::new(machine, 2, Inputs::Batch(job));
    assert_eq!(liar.public_inputs(), expected);
    liar
}

lies! {
    a_made_up_hash: Hash => proving(get(FULL)).change(Hash, 400, |x| x + Fr::ONE);
    the_point_of_another_record: Candidate =>
        proving(get(FULL)).copy(Candidate, &proving(get(EMPTY))).copy(Sign, &proving(get(EMPTY)));
    a_point_off_the_curve: OnCurve => proving(get(FULL)).copy(Sign, &proving(get(EMPTY)));
    // `z`, `z²`, then a square and a step for each of 27 bits: the last of these is `v`.
    the_other_square_root: Sign => proving(get(FULL)).change(Sign, 55, |v| -v);
    a_blinding_that_is_no_multiple_of_the_generator: BlindingBit => proving(get(FULL)).set(BlindingBit, 0, 2);

    a_record_read_twice_over: StoredBit => proving(get(FRESH)).set(StoredBit, 0, 2);
    a_flag_that_spills_into_the_value: PresentBit => proving(get(EMPTY)).set(PresentBit, 0, 2);
    a_value_from_a_fresh_key: FreshIsAbsent => proving(get(FULL)).set(StoredBit, 0, 0);
    a_value_in_an_absent_record: AbsentIsZero => proving(get(FRESH)).set(OldValueRange, 0, 1_000);
    a_value_that_spills_into_the_key: OldValueRange =>
        proving(get(FULL)).change(OldValueRange, 0, |value| value + power_of_two(64));
    a_seq_that_borrows_from_the_value: OldSeqRange => proving(get(FULL)).set(OldSeqRange, 0, -1);
    a_read_of_its_own_write: OldSeqEarlier => proving(get(FULL)).set(OldSeqRange, 0, SEQ);
    equal_keys_taken_for_two: SameKey => proving(shift(FULL, FULL)).set(SameKey, 0, 0);
    two_keys_taken_for_one: SameKey => proving(shift(FULL, EMPTY)).set(SameKey, 0, 1);
    a_record_removed_by_a_second_access: ReadOnce => proving(shift(FULL, FULL)).set(StoredBit, 1, 1);

    a_request_passed_off_as_an_empty_slot: SlotInUse => proving(get(FULL)).set(SlotInUse, 0, 1);
    a_request_slipped_into_an_empty_slot: SlotInUse => proving(sum(1, 2)).set(SlotInUse, 2, 0);
    an_argument_that_borrows_from_the_next: ArgumentRange =>
        proving(product(1, 1)).set(ArgumentRange, 0, 257).set(ArgumentRange, 1, 0);
    other_arguments_than_were_signed: RequestCommitment => proving(get(FULL)).claim_other(2);
    a_request_that_the_batch_does_not_hold: RequestCommitment => proving(get(FULL)).claim_other(4 + 2);
    a_wrong_response: ResponseCommitment => proving(get(FULL)).claim_other(3);
    a_failed_requirement_passed_over: Verdict => proving(tell(0)).set(Verdict, 0, 1);
    a_rejection_without_cause: Verdict => proving(tell(7)).set(Verdict, 0, 0);
    a_wrong_published_value: Output => proving(tell(7)).claim_other(4);
    another_digest: BatchDigest => proving(get(FULL)).claim_other(8);

    a_carry_that_picks_the_sum: CarryBit => proving(sum(3, 4)).set(CarryBit, 0, Fr::from(5) / power_of_two(8));
    a_sum_without_its_carry: LowRange => proving(sum(200, 100)).set(CarryBit, 0, 0);
    a_product_without_its_overflow: LowRange => proving(product(200, 100)).set(LowRange, 0, 20_000);
    an_overflow_that_did_not_happen: HighRange => proving(product(3, 4)).set(LowRange, 0, 13);
    a_remainder_out_of_the_air: Division => proving(ratio(23, 5)).set(RemainderRange, 0, 1);
    a_quotient_in_the_field: QuotientRange => proving(ratio(23, 5)).set(QuotientRange, 0, Fr::from(23) / Fr::from(5));
    a_quotient_rounded_up: RemainderRange => proving(ratio(23, 5)).set(QuotientRange, 0, 5);
    a_quotient_too_small: RemainderBelow => proving(ratio(23, 5)).set(QuotientRange, 0, 3);
    a_gadget_result_too_large: ImportRange => proving(square(3)).set(ArgumentRange, 0, 100);

    a_negative_hint: HintRange => proving(root(true, 49)).set(HintRange, 0, -7);
    a_hint_in_a_block_that_is_off: HintOff => proving(root(false, 49)).set(HintRange, 0, 1);
    a_wrong_hint: HintPasses => proving(root(true, 49)).set(HintRange, 0, 6);
}

/// Covers the rows that have no check of their own: products, selections and the curve's law.
#[test]
fn no_derived_wire_is_free() {
    let own = [
        proving(shift(FULL, FULL)),
        proving(ratio(23, 5)),
        proving(square(3)),
    ];
    assert_no_free_wire(own);
}

pub(super) fn assert_no_free_wire(liars: impl IntoIterator<Item = Liar>) {
    for mut liar in liars {
        let honest = liar.assignment();
        let first = 1 + liar.system.shape.public_inputs;
        // A derived wire is defined by the rows up to the next one's, so only those are evaluated.
        let mut defining_rows = BTreeMap::<usize, Vec<usize>>::new();
        for row in 0..liar.system.rows.len() {
            let wires = liar
                .system
                .row(row)
                .into_iter()
                .flatten()
                .map(|(_, wire)| *wire);
            let derived = wires.filter(|wire| {
                *wire >= first && liar.system.wires[wire - first].0 == WireKind::Derived
            });
            defining_rows
                .entry(derived.max().unwrap_or(0))
                .or_default()
                .push(row);
        }
        let wires = std::mem::take(&mut liar.system.wires);
        let mut assignment = honest.clone();
        for wire in (first..)
            .zip(wires)
            .filter(|(_, (kind, _))| *kind == WireKind::Derived)
            .map(|(wire, _)| wire)
        {
            assignment[wire] += Fr::from(3);
            let broken = |row: &usize| liar.system.residue(*row, &assignment) != Fr::default();
            assert!(
                defining_rows[&wire].iter().any(broken),
                "wire {wire} is free"
            );
            assignment[wire] = honest[wire];
        }
    }
}
