//! A program's Spartan circuits, and the vectors of their instances.

use std::collections::BTreeMap;

use sumac_primitives::{
    ExecutedRequest, Fr,
    spartan::{Assignment, Bag, Circuits, Inputs, Job, Part, SPLITS, Seed, Shape, Split},
};

use super::{compile::Compiler, method, split};
use crate::{
    Cost, Costs,
    builder::{self, CircuitBuilder, Lies, Mode},
    machine::Machine,
    mistake::{Line, Mistake},
};

/// The Spartan circuits of a program. Its methods take the machine that it was made from.
pub struct Synthesizer {
    circuits: Circuits,
    /// For each part, where each wire of its circuit lies in a builder's assignment.
    orders: BTreeMap<Part, Vec<usize>>,
}

/// What one instance is computed from.
#[derive(Clone, Copy)]
pub(super) enum Instance<'a> {
    /// The service's parameters, and a request.
    Request(&'a [Fr], &'a ExecutedRequest),
    /// The count of the first slot, and the slots that are used.
    Splits(Fr, &'a [Split]),
    /// Nothing, where only the rows are wanted.
    Empty,
}

impl Synthesizer {
    /// Builds every circuit.
    pub fn new(machine: &Machine) -> Result<Self, Mistake> {
        let (mut compiler, mut orders) = (Compiler::default(), BTreeMap::new());
        for part in Circuits::parts(machine.schema()) {
            let builder = build(machine, part, Mode::Rows, &Lies::new(), Instance::Empty)?;
            let (inputs, accesses) = (shape(machine, part)?.inputs(), accesses(machine, part));
            let accesses = accesses.try_into().unwrap_or(u16::MAX);
            orders.insert(part, compiler.add(&builder.into_system(), inputs, accesses));
        }
        let circuits = compiler.finish();
        let valid = circuits.validate(machine.schema());
        valid.map_err(|error| Mistake::new(machine.line(), error))?;
        Ok(Self { circuits, orders })
    }

    /// The circuits, as a release holds them.
    pub fn circuits(&self) -> &Circuits {
        &self.circuits
    }

    /// How many rows an instance of `part` has, those that a verifier adds included.
    pub fn rows(&self, machine: &Machine, part: Part) -> usize {
        let r1cs = self.circuits.r1cs(machine.schema(), part, Seed([0; 32]));
        r1cs.map_or(0, |r1cs| r1cs.rows.len())
    }

    /// The rows of each request, and those that each record and its gap add to every epoch's scans.
    pub fn costs(&self, machine: &Machine) -> Costs {
        let (schema, cost) = (machine.schema(), |each| Cost { each, fixed: 0 });
        let methods = (0..=u8::MAX).zip(&schema.methods).map(|(number, method)| {
            let rows = self.rows(machine, Part::Method(number));
            (method.name.clone(), cost(rows))
        });
        let slot = |bag| self.rows(machine, Part::Scan(bag)) / bag.slots(&schema.layout);
        Costs {
            methods: methods.collect(),
            audit: cost(Bag::ALL.map(slot).iter().sum()),
        }
    }

    /// The early and then the late vectors of the instance at `index` in a job.
    pub fn vectors(
        &self,
        machine: &Machine,
        job: &Job,
        index: usize,
    ) -> Result<Vec<Vec<Fr>>, Mistake> {
        let statement = &job.statement;
        let instance = match (&job.inputs, statement.part) {
            (Inputs::Requests { params, requests }, Part::Method(_)) => requests
                .get(index)
                .map(|request| Instance::Request(params, request)),
            (Inputs::Splits(splits), Part::Open | Part::Drop) => {
                let time = statement
                    .instances
                    .get(index)
                    .and_then(|i| i.public.first());
                let used = splits.chunks(SPLITS).nth(index).unwrap_or_default();
                time.map(|time| Instance::Splits(*time, used))
            }
            _ => None,
        };
        let instance = instance.ok_or_else(|| {
            Mistake::new(machine.line(), "the job's inputs are not its statement's")
        })?;
        let builder = build(
            machine,
            statement.part,
            Mode::Values,
            &Lies::new(),
            instance,
        )?;
        let values = builder.assignment();
        Ok(self
            .arrange(machine, statement.part, statement.seed, &values)?
            .1)
    }

    /// The public inputs and the vectors that a builder's `values` stand for.
    pub(super) fn arrange(
        &self,
        machine: &Machine,
        part: Part,
        seed: Seed,
        values: &[Fr],
    ) -> Result<(Vec<Fr>, Vec<Vec<Fr>>), Mistake> {
        let (schema, varying) = (machine.schema(), || {
            Mistake::varying_shape(line(machine, part))
        });
        let (circuit, shape) = self.circuits.get(schema, part).ok_or_else(varying)?;
        let order = &self.orders[&part];
        if values.len() != FIXED_COLUMNS + shape.inputs() + order.len() {
            return Err(varying());
        }
        let mut inputs = values[1..].iter().copied();
        let mut next = |count: &usize| Vec::from_iter(inputs.by_ref().take(*count));
        let public = next(&shape.public);
        let assignment = Assignment {
            early: shape.early.iter().map(next).collect(),
            wires: order.iter().map(|wire| values[*wire]).collect(),
        };
        Ok((public, circuit.vectors(schema, &shape, seed, assignment)))
    }
}

/// A builder has the constant, and one more input that stands for it.
const FIXED_COLUMNS: usize = 2;

fn accesses(machine: &Machine, part: Part) -> usize {
    match part {
        Part::Method(method) => machine.accesses(method),
        _ => 0,
    }
}

pub(super) fn line(machine: &Machine, part: Part) -> Line {
    match part {
        Part::Method(method) => machine.location(method),
        _ => machine.line(),
    }
}

pub(super) fn shape(machine: &Machine, part: Part) -> Result<Shape, Mistake> {
    Shape::of(machine.schema(), part, accesses(machine, part)).ok_or_else(|| {
        let name = part.name(machine.schema());
        Mistake::new(machine.line(), format!("the program has no circuit {name}"))
    })
}

pub(super) fn build(
    machine: &Machine,
    part: Part,
    mode: Mode,
    lies: &Lies,
    instance: Instance<'_>,
) -> Result<CircuitBuilder, Mistake> {
    let (inputs, layout) = (shape(machine, part)?.inputs(), &machine.schema().layout);
    let circuit = || match (part, instance) {
        (Part::Method(number), Instance::Request(params, request)) => {
            method::build(machine, number, inputs, params, Some(request));
        }
        (Part::Method(number), _) => method::build(machine, number, inputs, &[], None),
        (_, Instance::Splits(time, splits)) => split::build(layout, part, time, splits),
        _ => split::build(layout, part, Fr::default(), &[]),
    };
    Ok(builder::build(mode, lies, line(machine, part), inputs + 1, circuit)?.1)
}
