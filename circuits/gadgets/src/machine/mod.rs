//! A program under one hash suite: what the operator executes, and a backend makes circuits of.

mod schema;

use std::cell::RefCell;

use sumac_primitives::{
    Access, Address, Blinding, ExecutedRequest, Fr, Key, OldRecord, Schema, Seq, Suite,
};

use crate::{
    Program,
    api::Definition,
    builder::{self, CircuitBuilder, Lies, Mode},
    check::WireKind,
    gadgets::{Bit, BoundedWire, Wire},
    mistake::{Line, Mistake},
    request::{Execution, Inputs, Outcome, Setting, Source, Store},
    system::System,
};

/// A request, as far as its method can see it.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// The method's number.
    pub method: u8,
    /// Who signed the request.
    pub caller: Address,
    /// The leaves of its arguments.
    pub args: &'a [Fr],
    /// The leaves of the service's parameters.
    pub params: &'a [Fr],
}

/// A checked program, with the hash suite that it runs under.
pub struct Machine {
    program: Program,
    setting: Setting,
    schema: Schema,
    /// Each method's own rows: its batch circuit without the hashes of records and messages.
    bodies: Vec<System>,
}

impl Machine {
    /// Checks a program, and derives its schema.
    pub fn new(program: &Program, suite: Suite) -> Result<Self, Mistake> {
        let (schema, bodies) = schema::derive(program, suite)?;
        let setting = Setting {
            suite,
            layout: schema.layout,
        };
        Ok(Self {
            program: program.clone(),
            setting,
            schema,
            bodies,
        })
    }

    /// The program's schema.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The hash suite.
    pub fn suite(&self) -> Suite {
        self.setting.suite
    }

    /// Where a method is written; for a number that is no method's, where the program is.
    pub fn location(&self, method: u8) -> &'static std::panic::Location<'static> {
        self.program
            .methods
            .get(usize::from(method))
            .map_or(self.program.line, |method| method.line)
    }

    /// Executes a request and checks its constraints. If this succeeds, the request has a proof.
    ///
    /// Check the arguments with the schema first: ones that do not fit are a mistake here. So may
    /// be a store that changes during the call, in which case it should be tried again.
    pub fn execute(
        &self,
        call: &Invocation<'_>,
        store: &mut dyn Store,
    ) -> Result<Execution, Mistake> {
        let line = self.location(call.method);
        let fits = self
            .schema
            .method(call.method)
            .and_then(|method| method.check_args(call.args));
        fits.and(self.schema.check_params(call.params))
            .map_err(|error| Mistake::new(line, error))?;
        let (outcome, builder) = self.run(Mode::Values, &Lies::new(), call, store)?;
        if self.body(call.method).accepts(&builder.assignment()) {
            return Ok(self.execution(&outcome));
        }
        self.examine(call, store)?;
        Err(Mistake::new(
            line,
            "two runs of this method on one request differ",
        ))
    }

    /// Runs a request slowly, to name the line at which its rows differ from those of every other
    /// request, or at which one fails.
    pub(crate) fn examine(
        &self,
        call: &Invocation<'_>,
        store: &mut dyn Store,
    ) -> Result<(), Mistake> {
        let (_, builder) = self.run(Mode::Rows, &Lies::new(), call, store)?;
        let (assignment, system) = (builder.assignment(), builder.into_system());
        self.body(call.method).check_same(&system)?;
        system.check(&assignment)
    }

    /// Runs a method's body alone.
    pub(crate) fn run(
        &self,
        mode: Mode,
        lies: &Lies,
        call: &Invocation<'_>,
        store: &mut dyn Store,
    ) -> Result<(Outcome, CircuitBuilder), Mistake> {
        let method = self.definition(call.method);
        let source = Source::Live(&RefCell::new(store));
        run_body(
            mode,
            lies,
            method,
            self.setting,
            &self.schema.param_widths(),
            call,
            source,
        )
    }

    pub(crate) fn body(&self, method: u8) -> &System {
        &self.bodies[usize::from(method)]
    }

    pub(crate) fn execution(&self, outcome: &Outcome) -> Execution {
        outcome.execution(&self.setting)
    }

    pub(crate) fn definition(&self, method: u8) -> &Definition {
        &self.program.methods[usize::from(method)]
    }

    pub(crate) fn setting(&self) -> Setting {
        self.setting
    }

    pub(crate) fn line(&self) -> Line {
        self.program.line
    }
}

impl Execution {
    /// The request that this execution becomes at position `seq`. `old_seq` gives the stamp of a
    /// key's record, or `None` if the key is fresh.
    pub fn commit(
        self,
        call: &Invocation<'_>,
        seq: Seq,
        blinding: Blinding,
        mut old_seq: impl FnMut(&Key) -> Option<Seq>,
    ) -> ExecutedRequest {
        let accesses = self.touched.into_iter().map(|touch| Access {
            key: touch.key,
            old: old_seq(&touch.key).map(|seq| OldRecord {
                value: touch.old,
                seq,
            }),
            new: touch.new,
        });
        ExecutedRequest {
            seq,
            caller: call.caller,
            blinding,
            args: call.args.to_vec(),
            hints: self.hints,
            response: self.response,
            outputs: self.outputs,
            accesses: accesses.collect(),
        }
    }
}

/// Runs a method on a builder of its own, without the rest of its batch circuit.
fn run_body(
    mode: Mode,
    lies: &Lies,
    method: &Definition,
    setting: Setting,
    param_widths: &[u32],
    call: &Invocation<'_>,
    source: Source<'_>,
) -> Result<(Outcome, CircuitBuilder), Mistake> {
    builder::build(mode, lies, method.line, 0, || {
        // What the batch circuit takes from the verifier, which has checked that it fits.
        let given = |value| Wire::witness(WireKind::Given, value);
        let params = param_widths.iter().zip(call.params);
        let params: Vec<BoundedWire> = params
            .map(|(bits, value)| BoundedWire::assume(given(*value), *bits))
            .collect();
        let in_use = Bit::assume(given(Fr::from(!matches!(source, Source::Empty))));
        let inputs = Inputs {
            in_use,
            caller: given(call.caller.into()),
            params: &params,
            args: call.args,
            source,
        };
        let outcome = method.run(setting, &inputs);
        outcome.pin();
        outcome
    })
}
