//! The jobs that prove an epoch's requests, opens and drops.
//!
//! Where one job ends is public, so it depends only on the circuit and the count of instances.

use std::ops::Range;

use sumac_primitives::spartan::{
    Bag, Inputs, Instance, Job, MAX_LENGTH, Part, SPLITS, Seed, Split, output_of, request_inputs,
};
use sumac_primitives::{ExecutedRequest, Fr};
use sumac_trace::internal::spartan::MAX_INSTANCES;

use super::epoch::Epoch;
use super::request::{self, Request};
use super::service::Service;
use crate::{Error, Result};

/// The most rows or wires of a job, over its instances, unless one has more. It bounds a prover's
/// memory, and keeps a proof's late commitments within its entry.
const MAX_CELLS: usize = 512 * MAX_LENGTH;
/// About the most bytes of a job. NATS takes messages of 1 MiB.
const MAX_BYTES: usize = 700 << 10;
/// What an instance takes of those besides its field elements and points, and what an access does.
const FRAMING_BYTES: [usize; 2] = [128, 32];

/// Divides `run` into the fewest runs of at most `most`, of about one length.
pub(super) fn divide(run: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let length = run.len().div_ceil(run.len().div_ceil(most).max(1)).max(1);
    (run.clone().step_by(length)).map(move |start| start..run.end.min(start + length))
}

/// The most instances of `part` in one job. `sample` is any request, if the part is a method.
pub(super) fn most(
    service: &Service,
    part: Part,
    sample: Option<&ExecutedRequest>,
) -> Result<usize> {
    let ((circuit, shape), schema) = (service.circuit(part)?, service.schema());
    let rows = circuit.rows.len() + circuit.bits as usize;
    let cells = shape.moves.len() + rows.max(circuit.wires as usize);
    let accesses = usize::from(circuit.accesses);
    let private = match (part, sample) {
        (Part::Method(method), Some(request)) => {
            let result = schema.method(method).map_err(Error::bug)?.result.widths();
            let leaves = [&request.args, &request.hints, &request.outputs].map(Vec::len);
            let access = 1 + 2 * Bag::Records.width(&schema.layout);
            1 + leaves.iter().sum::<usize>() + result.len() + accesses * access
        }
        _ => SPLITS * size_of::<Split>() / 32,
    };
    let fields = shape.public + 2 * shape.early.len() + private;
    let bytes = 32 * fields + FRAMING_BYTES[0] + accesses * FRAMING_BYTES[1];
    Ok((MAX_CELLS / cells.max(1))
        .min(MAX_BYTES / bytes)
        .clamp(1, MAX_INSTANCES))
}

/// The job for the unproven requests at these places of the epoch, all of one method.
pub(super) fn of_requests(epoch: &Epoch, seed: Seed, method: u8, places: &[usize]) -> Result<Job> {
    let (service, part) = (&epoch.service, Part::Method(method));
    let ((_, shape), params) = (service.circuit(part)?, service.charter.genesis().params());
    let requests = || places.iter().map(|place| &epoch.requests[*place]);
    let (mut instances, mut blindings, mut output) = (Vec::new(), Vec::new(), Fr::default());
    for Request { journalled, points } in requests() {
        let points = points.ok_or_else(|| Error::bug("a request is proven twice"))?;
        let ExecutedRequest {
            seq,
            caller,
            ref outputs,
            ..
        } = journalled.executed;
        instances.push(Instance {
            public: request_inputs(seq, caller, outputs, params),
            early: vec![points.request, points.response, points.moves],
        });
        let openings @ [.., (moves, _)] = &request::openings(service, method, journalled)?;
        blindings.extend(openings.iter().map(|(_, blinding)| blinding));
        output += output_of(&service.schema().layout, seed, &shape.moves, moves);
    }
    let total_blinding = epoch.requests_blinding(seed, requests());
    Ok(Job {
        statement: epoch.statement(seed, part, instances, output, total_blinding),
        inputs: Inputs::Requests {
            params: params.to_vec(),
            requests: requests()
                .map(|one| one.journalled.executed.clone())
                .collect(),
        },
        blindings,
        total_blinding,
    })
}

/// The job for a run of the epoch's opens or drops.
pub(super) fn of_splits(epoch: &Epoch, seed: Seed, part: Part, run: Range<usize>) -> Result<Job> {
    let ((_, shape), layout) = (epoch.service.circuit(part)?, &epoch.service.schema().layout);
    let splits = match part {
        Part::Open => &epoch.changes.opens,
        _ => &epoch.changes.drops,
    };
    let (used, opened) = (
        splits.of(run.start, run.len()),
        &epoch.opened(part)[run.clone()],
    );
    let output = |slots| output_of(layout, seed, &shape.moves, &Split::moves(layout, slots));
    let output = used.chunks(SPLITS).map(output).sum();
    let instances = opened.iter().map(|one| one.instance.clone()).collect();
    let total_blinding = epoch.total_blinding(seed, part, run);
    Ok(Job {
        statement: epoch.statement(seed, part, instances, output, total_blinding),
        inputs: Inputs::Splits(used.to_vec()),
        blindings: opened
            .iter()
            .flat_map(|one| one.blindings.clone())
            .collect(),
        total_blinding,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_few_even_and_cover_everything_once() {
        for (end, most) in (3..40).flat_map(|end| (1..12).map(move |most| (end, most))) {
            let runs = Vec::from_iter(divide(3..end, most));
            assert_eq!(runs.len(), (end - 3).div_ceil(most));
            assert!(runs.iter().all(|run| (1..=most).contains(&run.len())));
            assert!(runs.into_iter().flatten().eq(3..end));
        }
    }
}
