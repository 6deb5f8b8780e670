//! A program under one hash suite: what the operator executes, and a backend makes circuits of.

mod body;
mod replay;
mod schema;

use std::cell::RefCell;

use sumac_primitives::{Access, Blinding, ExecutedRequest, Key, OldRecord, Schema, Seq, Suite};

pub use self::body::Invocation;
use self::{body::Body, replay::Replay};
use crate::{
    Program,
    api::Definition,
    builder::{CircuitBuilder, Lies, Mode},
    mistake::{Line, Mistake},
    request::{Execution, Outcome, Setting, Source, Store},
    system::System,
};

/// A checked program, with the hash suite that it runs under.
pub struct Machine {
    program: Program,
    setting: Setting,
    schema: Schema,
    bodies: Vec<Body>,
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

    /// Whether its author lets a method run as a query. Such a method writes nothing.
    pub fn is_query(&self, method: u8) -> bool {
        let method = self.program.methods.get(usize::from(method));
        method.is_some_and(|method| method.is_query)
    }

    /// Where a method first takes a hint, if it does.
    pub fn first_hint(&self, method: u8) -> Option<&'static std::panic::Location<'static>> {
        let body = self.bodies.get(usize::from(method))?;
        body.outcome.hints.first().map(|hint| hint.line)
    }

    /// The name of the table with this tag, if it has one.
    pub fn table_name(&self, tag: u8) -> Option<&'static str> {
        let mut cells = self.bodies.iter().flat_map(|body| &body.outcome.cells);
        cells.find(|cell| cell.table.tag == tag)?.table.name
    }

    /// Where a method is written; for a number that is no method's, where the program is.
    pub fn location(&self, method: u8) -> &'static std::panic::Location<'static> {
        self.program
            .methods
            .get(usize::from(method))
            .map_or(self.program.line, |method| method.line)
    }

    /// Executes a request, checks its constraints, and checks that a prover's run of it will be
    /// the same. If this succeeds, the request has a proof.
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
        let (body, assignment) = (&self.bodies[usize::from(call.method)], builder.assignment());
        if !body.system.accepts(&assignment) {
            self.examine(call, store)?;
            return Err(Mistake::new(
                line,
                "two runs of this method on one request differ",
            ));
        }
        outcome.check_form(&body.outcome, line)?;
        let execution = self.execution(&outcome);
        let replay = Replay {
            body,
            setting: self.setting,
            call,
            execution: &execution,
            assignment: &assignment,
        };
        if builder.used_gadgets() {
            replay.check_apart()?;
        } else if !outcome.hints.is_empty() {
            replay.check()?;
        }
        Ok(execution)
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
        match self.body(call.method).difference(&system, 0) {
            Some(line) => Err(Mistake::varying_shape(line)),
            None => system.check(&assignment),
        }
    }

    /// Runs a method's body alone.
    pub(crate) fn run(
        &self,
        mode: Mode,
        lies: &Lies,
        call: &Invocation<'_>,
        store: &mut dyn Store,
    ) -> Result<(Outcome, CircuitBuilder), Mistake> {
        let source = Source::Live(&RefCell::new(store));
        self.bodies[usize::from(call.method)].run(mode, lies, self.setting, Some(call), source)
    }

    /// A method's own rows.
    pub(crate) fn body(&self, method: u8) -> &System {
        &self.bodies[usize::from(method)].system
    }

    /// How many places of a method name a key; for a number that is no method's, none.
    pub(crate) fn accesses(&self, method: u8) -> usize {
        let body = self.bodies.get(usize::from(method));
        body.map_or(0, |body| body.outcome.cells.len())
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
