//! A prover that starts from an honest job and changes wires.

use std::collections::BTreeSet;

use ark_ff::Field;
use sumac_primitives::{
    Fr,
    groth16::{BatchJob, CircuitId, MapperJob},
};

use crate::{
    backend::groth16::{Job, Synthesizer},
    builder::{Lies, Mode},
    check::{Check, WireKind},
    machine::Machine,
    system::System,
};

pub(super) enum Inputs {
    Batch(BatchJob),
    Mapper(MapperJob),
}

pub(super) struct Liar {
    machine: Machine,
    inputs: Inputs,
    size: u16,
    pub(super) system: System,
    pub(super) lies: Lies,
    /// A public input that is not what the circuit computes.
    false_input: Option<usize>,
}

impl Liar {
    pub(super) fn new(machine: Machine, size: u16, inputs: Inputs) -> Self {
        let circuit = match &inputs {
            Inputs::Batch(job) => CircuitId::Batch {
                method: job.method,
                size,
            },
            Inputs::Mapper(_) => CircuitId::Mapper { size },
        };
        let system = Synthesizer(&machine).system(circuit).unwrap();
        let liar = Self {
            machine,
            inputs,
            size,
            system,
            lies: Lies::new(),
            false_input: None,
        };
        assert_eq!(liar.broken(), [].into(), "the job must start honest");
        liar
    }

    pub(super) fn assignment(&self) -> Vec<Fr> {
        let job = match &self.inputs {
            Inputs::Batch(job) => Job::Batch(job),
            Inputs::Mapper(job) => Job::Mapper(job),
        };
        let mut assignment = Synthesizer(&self.machine)
            .build(Mode::Values, &self.lies, self.size, job)
            .unwrap()
            .assignment();
        if let Some(index) = self.false_input {
            assignment[1 + index] += Fr::ONE;
        }
        assignment
    }

    pub(super) fn public_inputs(&self) -> Vec<Fr> {
        self.assignment()[1..=self.system.shape.public_inputs].to_vec()
    }

    pub(super) fn private_wires(&self) -> Vec<Fr> {
        self.assignment()
            .split_off(1 + self.system.shape.public_inputs)
    }

    /// The checks whose rows the witness breaks.
    pub(super) fn broken(&self) -> BTreeSet<Option<Check>> {
        self.system
            .broken(&self.assignment())
            .map(|origin| origin.check)
            .collect()
    }

    /// The wires made under a check, apart from the bits of its range checks.
    pub(super) fn wires(&self, check: Check) -> Vec<usize> {
        let wires = self.system.wires.iter().enumerate();
        let own = wires.filter(|(_, (kind, origin))| {
            origin.check == Some(check) && *kind != WireKind::RangeBit
        });
        own.map(|(wire, _)| wire).collect()
    }

    /// Changes the `nth` wire of a check.
    pub(super) fn change(mut self, check: Check, nth: usize, lie: impl FnOnce(Fr) -> Fr) -> Self {
        let wire = self.wires(check)[nth];
        self.lies.insert(wire, lie(self.private_wires()[wire]));
        self
    }

    pub(super) fn set(self, check: Check, nth: usize, lie: impl Into<Fr>) -> Self {
        self.change(check, nth, |_| lie.into())
    }

    /// Takes all of a check's wires from another run of the same circuit.
    pub(super) fn copy(mut self, check: Check, other: &Self) -> Self {
        let theirs = other.private_wires();
        self.lies.extend(
            other
                .wires(check)
                .into_iter()
                .map(|wire| (wire, theirs[wire])),
        );
        self
    }

    pub(super) fn claim_other(self, input: usize) -> Self {
        Self {
            false_input: Some(input),
            ..self
        }
    }
}
