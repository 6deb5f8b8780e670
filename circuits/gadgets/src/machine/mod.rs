//! A program under one hash suite: what the operator executes, and what provers prove.

mod costs;
mod sample;
mod schema;

use std::{cell::RefCell, sync::OnceLock};

use sumac_primitives::{Address, BatchJob, CircuitId, Fr, MapperJob, Schema, Suite};

pub use costs::{Cost, Costs};
pub(crate) use sample::mapper_job;

use crate::{
    Program,
    api::Definition,
    builder::{self, CircuitBuilder, Lies, Mode},
    check::WireKind,
    circuit::{batch::Batch, mapper},
    gadgets::{Bit, BoundedWire, Wire},
    mistake::{Line, Mistake},
    request::{Execution, Inputs, Outcome, Setting, Source, Store},
    system::{Shape, System},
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
    costs: OnceLock<Costs>,
}

/// The inputs of a batch or a mapper.
#[derive(Clone, Copy)]
pub(crate) enum Job<'a> {
    Batch(&'a BatchJob),
    Mapper(&'a MapperJob),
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
            costs: OnceLock::new(),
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
        let method = &self.program.methods[usize::from(call.method)];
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

    /// A circuit's matrices. Any size from 1 will do.
    pub fn shape(&self, circuit: CircuitId) -> Result<Shape, Mistake> {
        Ok(self.system(circuit)?.shape)
    }

    pub(crate) fn system(&self, circuit: CircuitId) -> Result<System, Mistake> {
        Ok(self.build_empty(circuit)?.into_system())
    }

    /// Every wire of the batch circuit with `size` slots: the constant, public inputs, the rest.
    pub fn batch_witness(&self, size: u16, job: &BatchJob) -> Result<Vec<Fr>, Mistake> {
        Ok(self
            .build(Mode::Values, &Lies::new(), size, Job::Batch(job))?
            .assignment())
    }

    /// Every wire of the mapper circuit with `size` slots.
    pub fn mapper_witness(&self, size: u16, job: &MapperJob) -> Result<Vec<Fr>, Mistake> {
        Ok(self
            .build(Mode::Values, &Lies::new(), size, Job::Mapper(job))?
            .assignment())
    }

    /// A circuit's rows, from a job with nothing in it.
    fn build_empty(&self, circuit: CircuitId) -> Result<CircuitBuilder, Mistake> {
        let build = |job| self.build(Mode::Rows, &Lies::new(), circuit.size(), job);
        match circuit {
            CircuitId::Batch { method, .. } => {
                let (params, requests, blinding) = Default::default();
                build(Job::Batch(&BatchJob {
                    method,
                    params,
                    requests,
                    blinding,
                }))
            }
            CircuitId::Mapper { .. } => build(Job::Mapper(&mapper_job(Vec::new()))),
        }
    }

    pub(crate) fn build(
        &self,
        mode: Mode,
        lies: &Lies,
        size: u16,
        job: Job<'_>,
    ) -> Result<CircuitBuilder, Mistake> {
        let (circuit, line, used) = match job {
            Job::Batch(job) => (
                CircuitId::Batch {
                    method: job.method,
                    size,
                },
                self.location(job.method),
                job.requests.len(),
            ),
            Job::Mapper(job) => (
                CircuitId::Mapper { size },
                self.program.line,
                job.records.len(),
            ),
        };
        let inputs = circuit
            .public_inputs(&self.schema)
            .map_err(|error| Mistake::new(line, error))?;
        let size = usize::from(size);
        if size < used.max(1) {
            return Err(Mistake::new(
                line,
                format!("a circuit of size {size} cannot hold this job"),
            ));
        }
        let built = builder::build(mode, lies, line, inputs, || match job {
            Job::Batch(job) => Batch {
                setting: self.setting,
                schema: &self.schema,
                method: &self.schema.methods[usize::from(job.method)],
                definition: &self.program.methods[usize::from(job.method)],
            }
            .build(size, job),
            Job::Mapper(job) => mapper::build(self.setting, size, job),
        });
        Ok(built?.1)
    }

    pub(crate) fn line(&self) -> Line {
        self.program.line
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
