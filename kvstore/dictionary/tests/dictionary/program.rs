//! The program that the tests run.

use sumac_circuits::prelude::*;
use sumac_dictionary::{Genesis, Key, record_key};

/// Writing zero deletes a cell.
pub(crate) const CELLS: Table<u64, u64> = Table::sparse(1).named("cells");
const PAIRS: Table<(u8, u32), u64> = Table::new(2).named("pairs");
const TOTAL: Table<(), u64> = Table::new(3).named("total");

#[method]
pub(crate) fn put(cx: &Cx, cell: Var<u64>, value: Var<u64>) {
    cx.put(CELLS, cell, value);
}

/// Returns the sum.
#[method]
fn add(cx: &Cx, cell: Var<u64>, amount: Var<u64>) -> Var<u64> {
    let sum = cx.get(CELLS, cell) + amount;
    cx.put(CELLS, cell, sum);
    sum
}

/// Adds to the cell that another names, so that its keys depend on the state.
#[method]
fn add_via(cx: &Cx, pointer: Var<u64>, amount: Var<u64>) -> Var<u64> {
    let cell = cx.get(CELLS, pointer);
    let sum = cx.get(CELLS, cell) + amount;
    cx.put(CELLS, cell, sum);
    sum
}

#[method]
fn note(cx: &Cx, row: Var<u8>, column: Var<u32>, value: Var<u64>) {
    cx.put(PAIRS, (row, column), value);
    cx.put(TOTAL, (), value);
}

pub(crate) fn program() -> Program {
    Program::new("cells")
        .method::<put>()
        .method::<add>()
        .method::<add_via>()
        .method::<note>()
}

/// A cell's key in the dictionary.
pub(crate) fn key_of(genesis: &Genesis, cell: u64) -> Key {
    let schema = &genesis.program().schema;
    record_key(&schema.layout, &schema.tables[0], &[cell.into()])
}
