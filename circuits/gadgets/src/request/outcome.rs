//! What a run of a method leaves behind.

use std::collections::BTreeSet;

use ark_ff::PrimeField;
use sumac_primitives::{Address, Fr, Key, Output, Response, Value};

use super::{Cell, Contents, Hint, Setting, verdict::Verdict};
use crate::{
    check::WireKind,
    gadgets::{Bit, Wire},
    mistake::{Line, Mistake},
};

/// What a request did to one key. Every touched key is written again, even if nothing changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The key.
    pub key: Key,
    /// The value that it found.
    pub old: Option<Value>,
    /// The value that it left.
    pub new: Option<Value>,
}

/// What a request did. It does not depend on any record's `seq`, nor on which keys were fresh.
#[derive(Clone, PartialEq, Eq)]
pub struct Execution {
    /// Its answer.
    pub response: Response,
    /// The leaves that it published, and then its time if it read that.
    pub outputs: Vec<Fr>,
    /// The leaves of its hints.
    pub hints: Vec<Fr>,
    /// The distinct keys that it touched, in order.
    pub touched: Vec<Touch>,
    /// For each of those, which of the places where the method names a key was the first with it.
    pub cells: Vec<u32>,
    /// The distinct addresses that it notifies, in order. A rejected request notifies none.
    pub notified: Vec<Address>,
}

/// The wires that a method ends with. The result, the outputs and the cells' current contents
/// count only if the verdict is an acceptance.
pub(crate) struct Outcome {
    pub(crate) verdict: Verdict,
    pub(crate) args: Vec<Wire>,
    /// The time, if the method read it.
    pub(crate) time: Option<Wire>,
    pub(crate) result: Vec<Wire>,
    pub(crate) outputs: Vec<(Output, Vec<Wire>)>,
    pub(crate) hints: Vec<Hint>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) notices: Vec<(Bit, Wire)>,
    /// Where the method first locks a record, as every write does.
    pub(crate) first_lock: Option<Line>,
}

impl Outcome {
    pub(crate) fn output_wires(&self) -> impl Iterator<Item = Wire> {
        self.outputs.iter().flat_map(|(_, wires)| wires).copied()
    }

    /// The wires of the verdict, the result and the published values.
    fn answer_wires(&self) -> impl Iterator<Item = Wire> {
        [self.verdict.accepted.wire(), self.verdict.status]
            .into_iter()
            .chain(self.result.iter().copied())
            .chain(self.output_wires())
    }

    /// Ties the outcome to rows, as the batch circuit will. Without this, a method that picks a
    /// constant by a request's value could pass at execution and then have no proof.
    pub(crate) fn pin(&self) {
        let cells = self.cells.iter().flat_map(Cell::wires);
        for wire in cells.chain(self.answer_wires()) {
            wire.enforce_product(Wire::ONE, Wire::witness(WireKind::Given, wire.value()));
        }
    }

    /// Checks what a backend takes from an outcome besides the values that [`Self::pin`] ties,
    /// against `model`, another run of the method at `line`: each cell's table, and which wires
    /// are constants or unwritten. Those cost no rows, so they decide where all later wires lie.
    pub(crate) fn check_form(&self, model: &Self, line: Line) -> Result<(), Mistake> {
        for (cell, model) in self.cells.iter().zip(&model.cells) {
            let (table, known) = (&cell.table, &model.table);
            if table.tag != known.tag || table.value_widths != known.value_widths {
                return Err(Mistake::new(
                    cell.line,
                    "the table that is named here depends on a value. A method must name the same \
                     tables for every request: name each, in a `cx.when` or `cx.if_else`",
                ));
            }
            if !constants(cell.wires()).eq(constants(model.wires()))
                || !cell.unwritten().eq(model.unwritten())
            {
                return Err(Mistake::varying_shape(cell.line));
            }
        }
        if self.time.is_some() != model.time.is_some() {
            return Err(Mistake::new(
                line,
                "this method reads the time for some requests only. Call `cx.now()` outside a \
                 hint's `find`, and use its value there",
            ));
        }
        if self.cells.len() != model.cells.len()
            || !constants(self.answer_wires()).eq(constants(model.answer_wires()))
        {
            return Err(Mistake::varying_shape(line));
        }
        Ok(())
    }

    /// The values of this run.
    pub(crate) fn execution(&self, setting: &Setting) -> Execution {
        let accepted = self.verdict.accepted.value();
        let touch = |cell: &Cell| {
            let value = |contents: &Contents| {
                Some(
                    setting
                        .layout
                        .value(&cell.table.value_widths, &contents.value()?),
                )
            };
            let new = if accepted { &cell.current } else { &cell.old };
            Touch {
                key: setting.key(&cell.table, &cell.key_leaves),
                old: value(&cell.old),
                new: value(new),
            }
        };
        let response = if accepted {
            Response::Accepted(self.result.iter().map(|leaf| leaf.value()).collect())
        } else {
            Response::Rejected(
                (self.verdict.status.value().into_bigint().0[0] as u8).wrapping_sub(1),
            )
        };
        let hints = self.hints.iter().flat_map(|hint| &hint.leaves);
        Execution {
            response,
            outputs: self
                .output_wires()
                .map(|leaf| leaf.value() * Fr::from(accepted))
                .chain(self.time.map(Wire::value))
                .collect(),
            hints: hints.map(|(_, leaf)| leaf.wire().value()).collect(),
            touched: self
                .cells
                .iter()
                .filter(|cell| cell.first.value())
                .map(touch)
                .collect(),
            cells: ((0..).zip(&self.cells))
                .filter_map(|(place, cell)| cell.first.value().then_some(place))
                .collect(),
            notified: self.notified(),
        }
    }

    fn notified(&self) -> Vec<Address> {
        let counts = |(guard, _): &&(Bit, Wire)| self.verdict.accepted.value() && guard.value();
        let notices = self.notices.iter().filter(counts);
        let addresses = notices.filter_map(|(_, address)| Address::from_field(address.value()));
        BTreeSet::from_iter(addresses).into_iter().collect()
    }
}

fn constants(wires: impl Iterator<Item = Wire>) -> impl Iterator<Item = Option<Fr>> {
    wires.map(Wire::as_constant)
}
