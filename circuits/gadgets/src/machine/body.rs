//! A method's body alone: its batch circuit without the hashes of records and messages.

use sumac_primitives::{Address, Fr};

use crate::{
    api::Definition,
    builder::{self, CircuitBuilder, Lies, Mode},
    check::WireKind,
    gadgets::{Bit, BoundedWire, Wire},
    mistake::Mistake,
    request::{Inputs, Outcome, Setting, Source},
    system::System,
};

/// A request, as far as its method can see it.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// The method's number.
    pub method: u8,
    /// Who signed the request.
    pub caller: Address,
    /// The time that the operator states, in seconds since 1970.
    pub time: u64,
    /// The leaves of its arguments.
    pub args: &'a [Fr],
    /// The leaves of the service's parameters.
    pub params: &'a [Fr],
}

/// A method, as its run in an empty slot showed it when the program was loaded. Keys are made from
/// such a run, so every other must agree with this one.
pub(super) struct Body {
    method: Definition,
    param_widths: Vec<u32>,
    pub(super) system: System,
    pub(super) outcome: Outcome,
    /// The wires of an empty slot, unless a gadget draws some of them at random.
    pub(super) empty_slot: Option<Vec<Fr>>,
}

impl Body {
    pub(super) fn learn(
        method: &Definition,
        setting: Setting,
        param_widths: &[u32],
    ) -> Result<Self, Mistake> {
        let empty_slot = |skipped| {
            builder::build(Mode::Rows, &Lies::new(), method.line, 0, || {
                skip(skipped);
                run_pinned(method, setting, param_widths, None, Source::Empty)
            })
        };
        let (outcome, builder) = empty_slot(0)?;
        let (assignment, system) = (builder.assignment(), builder.into_system());
        system.check(&assignment).map_err(|mistake| {
            mistake.with_context("in a batch's empty slots, where every input is zero")
        })?;

        // As in a batch's next slot, the wires lie elsewhere, so a variable that was kept shows.
        const SKIPPED: usize = 1;
        let (second, builder) = empty_slot(SKIPPED)?;
        let again = builder.assignment();
        if let Some(line) = system.difference(&builder.into_system(), SKIPPED) {
            return Err(Mistake::new(
                line,
                "the circuit differs here from one run to the next. A method must keep no value \
                 or variable between runs, as in a `static` or a thread-local",
            ));
        }
        second.check_form(&outcome, method.line)?;
        Ok(Self {
            method: method.clone(),
            param_widths: param_widths.to_vec(),
            system,
            outcome,
            empty_slot: (assignment[1..] == again[1 + SKIPPED..]).then_some(assignment),
        })
    }

    pub(super) fn method(&self) -> &Definition {
        &self.method
    }

    /// Runs the method on a builder of its own. An empty slot has no `call`.
    pub(super) fn run(
        &self,
        mode: Mode,
        lies: &Lies,
        setting: Setting,
        call: Option<&Invocation<'_>>,
        source: Source<'_>,
    ) -> Result<(Outcome, CircuitBuilder), Mistake> {
        builder::build(mode, lies, self.method.line, 0, || {
            run_pinned(&self.method, setting, &self.param_widths, call, source)
        })
    }
}

/// Uses up the names of `count` wires, and of as many sums.
fn skip(count: usize) {
    for _ in 0..count {
        _ = Wire::witness(WireKind::Given, Fr::default()) + Wire::ONE;
    }
}

fn run_pinned(
    method: &Definition,
    setting: Setting,
    param_widths: &[u32],
    call: Option<&Invocation<'_>>,
    source: Source<'_>,
) -> Outcome {
    // What the batch circuit takes from the verifier, which has checked that it fits.
    let given = |value: Option<Fr>| Wire::witness(WireKind::Given, value.unwrap_or_default());
    let param = |(i, bits): (usize, &u32)| {
        BoundedWire::assume(given(call.and_then(|c| c.params.get(i).copied())), *bits)
    };
    let params: Vec<BoundedWire> = param_widths.iter().enumerate().map(param).collect();
    let inputs = Inputs {
        in_use: Bit::assume(given(Some(call.is_some().into()))),
        caller: given(call.map(|call| call.caller.into())),
        time: given(call.map(|call| call.time.into())),
        params: &params,
        args: call.map_or(&[], |call| call.args),
        source,
    };
    let outcome = method.run(setting, &inputs);
    outcome.pin();
    outcome
}
