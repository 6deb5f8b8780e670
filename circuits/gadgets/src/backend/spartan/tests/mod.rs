//! Lying provers of single instances, and the state that an honest one keeps.

pub(in crate::backend) mod lies;
mod rows;
mod state;

use std::collections::BTreeMap;

use sumac_primitives::{
    ExecutedRequest, Fr, Record, Seq,
    spartan::{Part, Split},
};

use super::synthesizer::{Instance, build};
use crate::{
    Call,
    backend::liar::Liar,
    machine::{Invocation, Machine},
    prelude::*,
};

const CELLS: Table<u32, u64> = Table::new(1);
/// A key that holds 50, and one that was never written.
const FULL: u32 = 1;
const FRESH: u32 = 3;
const SEQ: u64 = 9;
/// The count of the first open or drop slot.
const NOW: u64 = 20;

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
    cx.publish("value", value);
}

fn machine() -> Machine {
    let program = Program::new("probe").method::<get>().method::<shift>();
    Machine::new(&program.method::<tell>(), Suite::Mimc).unwrap()
}

fn execute<R: Data>(machine: &Machine, call: &Call<R>) -> (Part, ExecutedRequest) {
    let layout = machine.schema().layout;
    let record = Record {
        key: layout.key(1, &[32], &[FULL.into()]),
        value: Some(layout.value(&[64], &[50.into()])),
        seq: Seq::FIRST,
    };
    let records = BTreeMap::from([(record.key, record)]);
    let (method, _) = machine.schema().method_named(call.method_name()).unwrap();
    let call = Invocation {
        method,
        caller: Sim::address("ann"),
        time: 0,
        args: call.args(),
        params: &[],
    };
    let execution = machine.execute(&call, &mut &records).unwrap();
    let old_seq = |key: &_| Some(records.get(key)?.seq);
    let request = execution.commit(&call, Seq::new(SEQ).unwrap(), Fr::from(77).into(), old_seq);
    (Part::Method(method), request)
}

/// An honest prover of one request.
fn proving<R: Data>(call: Call<R>) -> Liar {
    let machine = machine();
    let (part, request) = execute(&machine, &call);
    let instance = move |mode, lies: &_| {
        build(&machine, part, mode, lies, Instance::Request(&[], &request)).unwrap()
    };
    Liar::of(instance)
}

/// An honest prover of the open or the drop of key 15, between 10 and 30, and of three unused slots.
fn splitting(part: Part) -> Liar {
    let (machine, opens) = (machine(), part == Part::Open);
    let split = [Split {
        lo: 10.into(),
        key: 15.into(),
        hi: 30.into(),
        stamps: if opens { [7, NOW, NOW] } else { [NOW, 7, 8] }.map(Fr::from),
        seq: (if opens { 0 } else { SEQ }).into(),
    }];
    Liar::of(move |mode, lies| {
        build(
            &machine,
            part,
            mode,
            lies,
            Instance::Splits(NOW.into(), &split),
        )
        .unwrap()
    })
}
