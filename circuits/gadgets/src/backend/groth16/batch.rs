//! The batch circuit: up to `size` requests of one method (clauses B1 to B6).

use sumac_primitives::{
    ExecutedRequest, Fr, MethodSchema, Schema, groth16::BatchJob, hash::Domain,
};

use super::{
    curve::Point,
    setkv::{self, Stamp},
};
use crate::{
    api::Definition,
    backend::binding,
    builder::under,
    check::{Check, WireKind},
    gadgets::{Bit, BoundedWire, Hasher, Wire},
    request::{Inputs, Outcome, Setting, Source},
};

/// The positions of a slot's public inputs, from its first.
const SEQ: usize = 0;
const CALLER: usize = 1;
const REQUEST: usize = 2;
const RESPONSE: usize = 3;
const OUTPUTS: usize = 4;

/// The batch circuits of one method.
pub(super) struct Batch<'a> {
    pub(super) setting: Setting,
    pub(super) schema: &'a Schema,
    pub(super) method: &'a MethodSchema,
    pub(super) definition: &'a Definition,
}

impl Batch<'_> {
    /// Builds the circuit on the current builder. The slots past the job's requests are empty.
    ///
    /// Assumes that `seq`, the caller, the time and the parameters fit their types: the verifier
    /// builds those inputs itself.
    pub(super) fn build(&self, size: usize, job: &BatchJob) {
        let slot_inputs = OUTPUTS + self.method.output_widths().len();
        let widths = self.schema.param_widths();
        let param = |(i, bits): (usize, &u32)| {
            let value = job.params.get(i).copied().unwrap_or_default();
            (Wire::input(size * slot_inputs + i, value), *bits)
        };
        let params: Vec<(Wire, u32)> = widths.iter().enumerate().map(param).collect();
        let digest = (0..size).fold(Point::IDENTITY, |digest, slot| {
            self.slot(slot * slot_inputs, &params, job.requests.get(slot), digest)
        });
        let blinded = digest.blinded(job.blinding);
        under(Check::BatchDigest, || {
            blinded.publish(size * slot_inputs + params.len())
        });
    }

    /// One slot, whose public inputs start at `start`. Returns `digest` with its records moved.
    fn slot(
        &self,
        start: usize,
        params: &[(Wire, u32)],
        request: Option<&ExecutedRequest>,
        digest: Point,
    ) -> Point {
        let given = |of: fn(&ExecutedRequest) -> Fr| request.map(of).unwrap_or_default();
        let seq = Wire::input(start + SEQ, given(|request| request.seq.into()));
        let in_use = !under(Check::SlotInUse, || Bit::is_zero(seq));
        // An empty slot sees only zeros, so that the one run that was checked when the program
        // was loaded stands for every service's empty slots.
        let params: Vec<BoundedWire> = params
            .iter()
            .map(|(p, bits)| BoundedWire::assume(in_use.mask(*p), *bits))
            .collect();
        let inputs = Inputs {
            in_use,
            caller: Wire::input(start + CALLER, given(|request| request.caller.into())),
            time: binding::time(self.method, start + OUTPUTS, request),
            params: &params,
            args: request.map_or(&[], |request| &request.args),
            source: request.map_or(Source::Empty, Source::Replay),
        };
        let outcome = self.definition.run(self.setting, &inputs);
        self.bind(
            start,
            in_use,
            given(|request| request.blinding.into()),
            &outcome,
        );

        let stamp = Stamp {
            seq,
            in_use,
            accepted: outcome.verdict.accepted,
        };
        outcome.cells.iter().fold(digest, |digest, cell| {
            let old_seq = binding::stamp_read(self.setting, cell, request);
            setkv::apply(self.setting, digest, cell, old_seq, &stamp)
        })
    }

    /// Ties arguments, response and published values to the slot's public inputs.
    fn bind(&self, start: usize, in_use: Bit, r: Fr, outcome: &Outcome) {
        let accepted = outcome.verdict.accepted;
        let hasher = Hasher::new(
            self.setting.suite,
            Domain::MESSAGE,
            &[Wire::witness(WireKind::Secret, r)],
        );
        let request = hasher.finish(&binding::request_blocks(self.method, outcome));
        under(Check::RequestCommitment, || {
            request.publish_product(in_use.wire(), start + REQUEST)
        });

        let response = hasher.finish(&binding::response_blocks(self.method, outcome));
        under(Check::ResponseCommitment, || {
            response.publish_product(in_use.wire(), start + RESPONSE)
        });

        for (index, leaf) in (start + OUTPUTS..).zip(outcome.output_wires()) {
            under(Check::Output, || {
                leaf.publish_product(accepted.wire(), index)
            });
        }
    }
}
