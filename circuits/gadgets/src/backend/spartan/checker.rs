//! Requests, opens, drops and scans, evaluated without proofs.

use std::collections::BTreeMap;

use ark_ff::Zero;
use sumac_primitives::{
    ExecutedRequest, Fr, Record,
    spartan::{Bag, Part, R1cs, SPLITS, Seed, Split, request_inputs, request_moves, scan_wires},
};

use super::{
    state::State,
    synthesizer::{self, Instance, Synthesizer},
};
use crate::{
    Costs, Mistake,
    backend::Checker,
    builder::{Lies, Mode},
    machine::Machine,
};

/// A simulator is honest, so it may know its challenges beforehand.
const SEED: Seed = Seed([0; 32]);

pub(crate) struct BagChecker {
    synthesizer: Synthesizer,
    rows: BTreeMap<Part, R1cs>,
    state: State,
    /// The epoch's requests so far, and the sum of their outputs.
    requests: Vec<ExecutedRequest>,
    total: Fr,
}

impl BagChecker {
    pub(crate) fn new(machine: &Machine) -> Result<Self, Mistake> {
        Ok(Self {
            synthesizer: Synthesizer::new(machine)?,
            rows: BTreeMap::new(),
            state: State::new(machine.schema().layout),
            requests: Vec::new(),
            total: Fr::zero(),
        })
    }

    /// Checks an instance against its rows, and against what a verifier and the operator take its
    /// `public` inputs and `early` vectors to be. Returns its output.
    fn check(
        &mut self,
        machine: &Machine,
        part: Part,
        instance: Instance<'_>,
        public: &[Fr],
        early: &[Vec<Fr>],
    ) -> Result<Fr, Mistake> {
        let build = |mode| synthesizer::build(machine, part, mode, &Lies::new(), instance);
        let values = build(Mode::Values)?.assignment();
        let (_, mut vectors) = self.synthesizer.arrange(machine, part, SEED, &values)?;
        vectors[..early.len()].clone_from_slice(early);
        self.run(machine, part, public, &vectors)
            .or_else(|mistake| {
                // This names the line.
                build(Mode::Rows)?.into_system().check(&values)?;
                Err(mistake)
            })
    }

    fn run(
        &mut self,
        machine: &Machine,
        part: Part,
        public: &[Fr],
        vectors: &[Vec<Fr>],
    ) -> Result<Fr, Mistake> {
        let (schema, circuits) = (machine.schema(), self.synthesizer.circuits());
        let rows = self.rows.entry(part).or_insert_with(|| {
            (circuits.r1cs(schema, part, SEED)).expect("the program has this part")
        });
        rows.run(public, vectors).ok_or_else(|| {
            let message = format!("{} disagrees with its execution", part.name(schema));
            Mistake::new(synthesizer::line(machine, part), message)
        })
    }
}

impl Checker for BagChecker {
    fn costs(&self, machine: &Machine) -> Costs {
        self.synthesizer.costs(machine)
    }

    fn request(
        &mut self,
        machine: &Machine,
        method: u8,
        params: &[Fr],
        request: &ExecutedRequest,
        cells: &[u32],
    ) -> Result<(), Mistake> {
        let (schema, fault) = (machine.schema(), |e| {
            Mistake::new(machine.location(method), e)
        });
        let described = schema.method(method).map_err(fault)?;
        let early = [
            described.pack_request(&request.args).map_err(fault)?,
            described.pack_response(&request.response).map_err(fault)?,
            request_moves(&schema.layout, request, cells),
        ];
        let public = request_inputs(request.seq, request.caller, &request.outputs, params);
        let instance = Instance::Request(params, request);
        let output = self.check(machine, Part::Method(method), instance, &public, &early)?;
        self.total += output;
        self.requests.push(request.clone());
        Ok(())
    }

    fn audit(&mut self, machine: &Machine, _: &[Record]) -> Result<(), Mistake> {
        let (layout, requests) = (&machine.schema().layout, std::mem::take(&mut self.requests));
        let before = Bag::ALL.map(|bag| self.state.pages(bag));
        // With a slot to spare, as a service has.
        let changes = self.state.advance(requests.iter(), |_, used| used + 1);
        let mut total = std::mem::take(&mut self.total);
        for (part, splits) in [(Part::Open, &changes.opens), (Part::Drop, &changes.drops)] {
            for index in 0..splits.instances {
                let time = Fr::from(splits.time + (index * SPLITS) as u64);
                let used = splits.of(index, 1);
                let (instance, moves) = (Instance::Splits(time, used), Split::moves(layout, used));
                total += self.check(machine, part, instance, &[time], &[moves])?;
            }
        }
        for (bag, before) in Bag::ALL.into_iter().zip(before) {
            for page in 0..before.max(self.state.pages(bag)) {
                let old = self.state.old_page(&changes, bag, page).into_owned();
                let new = self.state.page(bag, page).to_vec();
                let (wires, _) = scan_wires(layout, bag, SEED, &old, &new);
                total += self.run(machine, Part::Scan(bag), &[], &[old, new, wires])?;
            }
        }
        let unbalanced = || Mistake::new(machine.line(), "the audit's equation does not hold");
        total.is_zero().then_some(()).ok_or_else(unbalanced)
    }

    fn upgrade(&mut self, machine: &Machine) -> Result<(), Mistake> {
        self.synthesizer = Synthesizer::new(machine)?;
        self.rows.clear();
        Ok(())
    }
}
