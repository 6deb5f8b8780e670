//! Batches, mappers and the audit's equation, evaluated without keys.

use std::collections::{BTreeMap, btree_map::Entry};

use sumac_primitives::{
    ExecutedRequest, Fr, Record,
    groth16::{BatchJob, BlindedDigest, CircuitId, DigestBlinding, MapperJob},
};

use super::{Synthesizer, mapper::mapper_job};
use crate::{Costs, Mistake, backend::Checker, machine::Machine, system::System};

/// The records in each of an audit's mappers.
const MAPPER_SIZE: u16 = 8;

#[derive(Default)]
pub(crate) struct DigestChecker {
    /// What the last audit kept, and every batch's digest since.
    digest: BlindedDigest,
    circuits: BTreeMap<CircuitId, System>,
}

impl Checker for DigestChecker {
    fn costs(&self, machine: &Machine) -> Costs {
        Synthesizer(machine).costs()
    }

    fn request(
        &mut self,
        machine: &Machine,
        method: u8,
        params: &[Fr],
        request: &ExecutedRequest,
        _: &[u32],
    ) -> Result<(), Mistake> {
        let job = BatchJob {
            method,
            params: params.to_vec(),
            requests: vec![request.clone()],
            blinding: DigestBlinding::default(),
        };
        let fault = |error| Mistake::new(machine.location(method), error);
        let statement = job
            .statement(machine.schema(), machine.suite())
            .map_err(fault)?;
        let inputs = statement.public_inputs(1).map_err(fault)?;
        let witness = Synthesizer(machine).batch_witness(1, &job)?;
        self.check(
            machine,
            CircuitId::Batch { method, size: 1 },
            &witness,
            &inputs,
        )?;
        self.digest += statement.digest;
        Ok(())
    }

    fn audit(&mut self, machine: &Machine, records: &[Record]) -> Result<(), Mistake> {
        let circuit = CircuitId::Mapper { size: MAPPER_SIZE };
        let (mut kept, mut dropped) = Default::default();
        let mut job = mapper_job(Vec::new());
        for run in records.chunks(MAPPER_SIZE.into()) {
            job = MapperJob {
                lo: job.hi(),
                records: run.to_vec(),
                ..job
            };
            let statement = job.statement(&machine.schema().layout, machine.suite());
            let witness = Synthesizer(machine).mapper_witness(MAPPER_SIZE, &job)?;
            self.check(machine, circuit, &witness, &statement.public_inputs())?;
            (kept, dropped) = (statement.kept + kept, statement.dropped + dropped);
        }
        if self.digest != kept + dropped {
            return Err(Mistake::new(
                machine.line(),
                "the audit's equation does not hold",
            ));
        }
        self.digest = kept;
        Ok(())
    }

    fn upgrade(&mut self, _: &Machine) -> Result<(), Mistake> {
        self.circuits.clear();
        Ok(())
    }
}

impl DigestChecker {
    /// Checks a witness against a circuit's rows, and against the public inputs of a verifier.
    fn check(
        &mut self,
        machine: &Machine,
        circuit: CircuitId,
        witness: &[Fr],
        inputs: &[Fr],
    ) -> Result<(), Mistake> {
        let system = match self.circuits.entry(circuit) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Synthesizer(machine).system(circuit)?),
        };
        if witness.len() != system.shape.wires || witness[1..=inputs.len()] != *inputs {
            let name = circuit.name(machine.schema());
            return Err(Mistake::new(
                machine.line(),
                format!("{name} disagrees with its execution"),
            ));
        }
        system.check(witness)
    }
}
