//! The circuit of one request (clauses D5 and D6). It hashes nothing: its messages and its records
//! are entries of the early vectors.

use sumac_primitives::{ExecutedRequest, Fr, Layout};

use crate::{
    backend::binding,
    builder::under,
    check::Check,
    gadgets::{Bit, BoundedWire, Wire},
    machine::Machine,
    request::{Cell, Contents, Inputs, Source},
};

/// Gives out the positions of a circuit's inputs, in order.
pub(super) struct Cursor(pub(super) usize);

impl Cursor {
    pub(super) fn take(&mut self, count: usize) -> Self {
        self.0 += count;
        Self(self.0 - count)
    }

    /// The next input, which the verifier supplies.
    pub(super) fn given(&mut self, value: Fr) -> Wire {
        Wire::input(self.take(1).0, value)
    }

    /// Makes the next inputs `factor` times `wires`. A row for each.
    pub(super) fn bind(&mut self, check: Check, factor: Wire, wires: &[Wire]) {
        for wire in wires {
            under(check, || wire.publish_product(factor, self.take(1).0));
        }
    }
}

/// A record's entry in its bag. Free.
pub(super) fn record(
    layout: &Layout,
    key: Wire,
    present: Bit,
    mut value: Vec<Wire>,
    seq: Wire,
) -> Vec<Wire> {
    value.resize(layout.value_blocks, Wire::ZERO);
    value[0] = binding::head(binding::key_in_head(layout, key), present, value[0], seq);
    (!layout.inline)
        .then_some(key)
        .into_iter()
        .chain(value)
        .collect()
}

/// Builds a method's circuit on the current builder. Without a request, only its rows mean
/// anything. The input at `one` stands for the constant 1.
///
/// Assumes that `seq`, the caller, the time and the parameters fit their types: the verifier builds
/// those inputs itself.
pub(super) fn build(
    machine: &Machine,
    method: u8,
    one: usize,
    params: &[Fr],
    request: Option<&ExecutedRequest>,
) {
    let (setting, schema) = (machine.setting(), machine.schema());
    let described = &schema.methods[usize::from(method)];
    let given = |of: fn(&ExecutedRequest) -> Fr| request.map(of).unwrap_or_default();
    let mut inputs = Cursor(0);
    let seq = inputs.given(given(|request| request.seq.into()));
    let caller = inputs.given(given(|request| request.caller.into()));
    let mut outputs = inputs.take(described.output_widths().len());
    let values = params
        .iter()
        .copied()
        .chain(std::iter::repeat(Fr::default()));
    let params: Vec<BoundedWire> = (schema.param_widths().into_iter().zip(values))
        .map(|(bits, value)| BoundedWire::assume(inputs.given(value), bits))
        .collect();

    // A variable, so that the body takes the steps that were checked when the program was loaded.
    let in_use = Bit::assume(Wire::input(one, request.is_some().into()));
    let run = Inputs {
        in_use,
        caller,
        time: binding::time(described, outputs.0, request),
        params: &params,
        args: request.map_or(&[], |request| &request.args),
        source: request.map_or(Source::Empty, Source::Replay),
    };
    let outcome = machine.definition(method).run(setting, &run);
    let accepted = outcome.verdict.accepted;
    let published = Vec::from_iter(outcome.output_wires());
    outputs.bind(Check::Output, accepted.wire(), &published);
    let arguments = binding::request_blocks(described, &outcome);
    inputs.bind(Check::RequestCommitment, Wire::ONE, &arguments);
    let response = binding::response_blocks(described, &outcome);
    inputs.bind(Check::ResponseCommitment, Wire::ONE, &response);

    for cell in &outcome.cells {
        // Or an access that reads nothing would show the method a record of the prover's choice.
        under(Check::UnreadIsAbsent, || {
            cell.first.or_zero(cell.old.present.wire())
        });
        let stamp = binding::stamp_read(setting, cell, request);
        let old_seq = binding::old_seq(stamp, seq - in_use.wire());
        let (layout, first) = (&setting.layout, cell.first.wire());
        let new = cell.current.or_else(accepted, &cell.old);
        inputs.bind(
            Check::ReadMove,
            first,
            &entry(layout, cell, &cell.old, old_seq),
        );
        inputs.bind(Check::WriteMove, first, &entry(layout, cell, &new, seq));
    }
}

fn entry(layout: &Layout, cell: &Cell, contents: &Contents, seq: Wire) -> Vec<Wire> {
    let key = cell.key + layout.key_prefix(cell.table.tag);
    let value = binding::value_blocks(layout, cell, contents);
    record(layout, key, contents.present, value, seq)
}
