//! What a run of a method leaves behind.

use ark_ff::PrimeField;
use sumac_primitives::{Fr, Key, Output, Response, Value};

use super::{Cell, Contents, Hint, Setting, verdict::Verdict};
use crate::{check::WireKind, gadgets::Wire};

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
    /// The leaves that it published.
    pub outputs: Vec<Fr>,
    /// The leaves of its hints.
    pub hints: Vec<Fr>,
    /// The distinct keys that it touched, in order.
    pub touched: Vec<Touch>,
}

/// The wires that a method ends with. The result, the outputs and the cells' current contents
/// count only if the verdict is an acceptance.
pub(crate) struct Outcome {
    pub(crate) verdict: Verdict,
    pub(crate) args: Vec<Wire>,
    pub(crate) result: Vec<Wire>,
    pub(crate) outputs: Vec<(Output, Vec<Wire>)>,
    pub(crate) hints: Vec<Hint>,
    pub(crate) cells: Vec<Cell>,
}

impl Outcome {
    pub(crate) fn output_wires(&self) -> impl Iterator<Item = Wire> {
        self.outputs.iter().flat_map(|(_, wires)| wires).copied()
    }

    /// Ties the outcome to rows, as the batch circuit will. Without this, a method that picks a
    /// constant by a request's value could pass at execution and then have no proof.
    pub(crate) fn pin(&self) {
        let cells = self
            .cells
            .iter()
            .flat_map(|c| [c.key, c.first.wire()].into_iter().chain(c.current.wires()));
        let verdict = [self.verdict.accepted.wire(), self.verdict.status];
        for wire in cells
            .chain(verdict)
            .chain(self.result.iter().copied())
            .chain(self.output_wires())
        {
            wire.enforce_product(Wire::ONE, Wire::witness(WireKind::Given, wire.value()));
        }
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
                .collect(),
            hints: hints.map(|(_, leaf)| leaf.wire().value()).collect(),
            touched: self
                .cells
                .iter()
                .filter(|cell| cell.first.value())
                .map(touch)
                .collect(),
        }
    }
}
