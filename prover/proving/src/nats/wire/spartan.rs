//! Spartan's jobs. Whether their counts fit a circuit is for the prover to say.

use sumac_primitives::spartan::{Inputs, Instance, Job, Part, Point, Seed, Split, Statement};
use sumac_primitives::{Fr, field_from_bytes, field_to_bytes, fields_from_bytes, fields_to_bytes};
use sumac_proto::jobs::v1 as proto;

use super::request::{all, decode_request, encode_request};

/// The field elements of one slot.
const SPLIT_FIELDS: usize = 7;

pub(super) fn encode(job: &Job) -> proto::Spartan {
    let statement = &job.statement;
    let instance = |instance: &Instance| proto::Instance {
        public_inputs: fields_to_bytes(&instance.public),
        early: instance
            .early
            .iter()
            .flat_map(|point| point.to_bytes())
            .collect(),
    };
    proto::Spartan {
        service: statement.service.into(),
        release: statement.release.into(),
        seed: statement.seed.0.into(),
        part: statement.part.to_bytes().into(),
        instances: statement.instances.iter().map(instance).collect(),
        total: statement.total.to_bytes().into(),
        blindings: fields_to_bytes(&job.blindings),
        total_blinding: field_to_bytes(job.total_blinding).into(),
        inputs: Some(match &job.inputs {
            Inputs::Requests { params, requests } => {
                proto::spartan::Inputs::Requests(proto::Requests {
                    params: fields_to_bytes(params),
                    requests: requests.iter().map(encode_request).collect(),
                })
            }
            Inputs::Splits(splits) => {
                let fields = Vec::from_iter(splits.iter().flat_map(split_fields));
                proto::spartan::Inputs::Splits(fields_to_bytes(&fields))
            }
        }),
    }
}

pub(super) fn decode(job: &proto::Spartan) -> Option<Job> {
    let instance = |instance: &proto::Instance| {
        Some(Instance {
            public: fields_from_bytes(&instance.public_inputs)?,
            early: instance
                .early
                .chunks(32)
                .map(decode_point)
                .collect::<Option<_>>()?,
        })
    };
    Some(Job {
        statement: Statement {
            service: array(&job.service)?,
            release: array(&job.release)?,
            seed: Seed(array(&job.seed)?),
            part: Part::from_bytes(array(&job.part)?)?,
            instances: all(&job.instances, instance)?,
            total: decode_point(&job.total)?,
        },
        inputs: match job.inputs.as_ref()? {
            proto::spartan::Inputs::Requests(inputs) => Inputs::Requests {
                params: fields_from_bytes(&inputs.params)?,
                requests: all(&inputs.requests, decode_request)?,
            },
            proto::spartan::Inputs::Splits(bytes) => {
                let fields = fields_from_bytes(bytes)?;
                Inputs::Splits(
                    fields
                        .chunks(SPLIT_FIELDS)
                        .map(split_of)
                        .collect::<Option<_>>()?,
                )
            }
        },
        blindings: fields_from_bytes(&job.blindings)?,
        total_blinding: field_from_bytes(&job.total_blinding)?,
    })
}

fn split_fields(split: &Split) -> [Fr; SPLIT_FIELDS] {
    let [whole, left, right] = split.stamps;
    [split.lo, split.key, split.hi, whole, left, right, split.seq]
}

fn split_of(fields: &[Fr]) -> Option<Split> {
    let [lo, key, hi, whole, left, right, seq] = array(fields)?;
    Some(Split {
        lo,
        key,
        hi,
        stamps: [whole, left, right],
        seq,
    })
}

fn decode_point(bytes: &[u8]) -> Option<Point> {
    array(bytes).map(Point::from_bytes)
}

fn array<T: Copy, const N: usize>(items: &[T]) -> Option<[T; N]> {
    items.try_into().ok()
}
