//! Jobs as protobuf messages. Whatever arrives is checked: NATS is not trusted to be right.

mod groth16;
mod request;
mod spartan;
#[cfg(test)]
mod tests;

use prost::Message;
use sumac_primitives::{fields_from_bytes, fields_to_bytes};
use sumac_proto::jobs::v1 as proto;
use sumac_trace::internal as trace;

use self::groth16::{decode_batch, decode_mapper, encode_batch, encode_mapper};
use crate::{Inputs, Job, Proof};

/// The version of the protocol between operator and workers.
pub(super) const VERSION: u32 = 1;
/// The version of a Spartan job, which a worker that knows only Groth16 thus refuses by name.
const SPARTAN_VERSION: u32 = 2;
/// The `attempt` of a probe: a job with nothing to prove, which a worker answers at once.
pub(super) const PROBE: u32 = 0;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum WireError {
    #[error(
        "the job has version {0} and this worker reads up to {SPARTAN_VERSION}; \
         run the same release on both"
    )]
    Version(u32),
    #[error("the job is malformed")]
    Malformed,
}

pub(super) fn encode_proof(proof: &Proof) -> Vec<u8> {
    match proof {
        Proof::Groth16(proof) => proof.to_bytes().into(),
        Proof::Spartan(proof) => trace::spartan::proof_to_bytes(proof),
    }
}

/// The job says which backend's proof the bytes must be.
pub(super) fn decode_proof(job: &Job, bytes: &[u8]) -> Option<Proof> {
    Some(match job {
        Job::Groth16(_) => {
            Proof::Groth16(trace::groth16::Proof::from_bytes(bytes.try_into().ok()?))
        }
        Job::Spartan(_) => Proof::Spartan(trace::spartan::proof_from_bytes(bytes).ok()?),
    })
}

/// Its `attempt` is left at 0.
pub(super) fn encode_job(id: u64, job: &Job) -> proto::Job {
    match job {
        Job::Groth16(job) => proto::Job {
            version: VERSION,
            id,
            attempt: 0,
            size: job.circuit().size().into(),
            public_inputs: fields_to_bytes(job.public_inputs()),
            inputs: Some(match job.inputs() {
                Inputs::Batch(batch) => proto::job::Inputs::Batch(encode_batch(batch)),
                Inputs::Mapper(mapper) => proto::job::Inputs::Mapper(encode_mapper(mapper)),
            }),
        },
        Job::Spartan(job) => proto::Job {
            version: SPARTAN_VERSION,
            id,
            inputs: Some(proto::job::Inputs::Spartan(spartan::encode(job))),
            ..proto::Job::default()
        },
    }
}

/// A probe of `bytes` bytes, or up to two fewer, unless that is less than the smallest.
pub(super) fn encode_probe(bytes: usize) -> Vec<u8> {
    let mut probe = proto::Job {
        version: VERSION,
        attempt: PROBE,
        public_inputs: vec![0; bytes],
        ..proto::Job::default()
    };
    let framing = probe.encoded_len() - bytes;
    probe.public_inputs.truncate(bytes.saturating_sub(framing));
    probe.encode_to_vec()
}

pub(super) fn decode_job(job: &proto::Job) -> Result<Job, WireError> {
    if !(VERSION..=SPARTAN_VERSION).contains(&job.version) {
        return Err(WireError::Version(job.version));
    }
    let decode = || {
        let (size, public) = (
            job.size.try_into().ok()?,
            fields_from_bytes(&job.public_inputs)?,
        );
        Some(match (job.version, job.inputs.as_ref()?) {
            (VERSION, proto::job::Inputs::Batch(batch)) => {
                Job::batch(size, decode_batch(batch)?, public)
            }
            (VERSION, proto::job::Inputs::Mapper(mapper)) => {
                Job::mapper(size, decode_mapper(mapper)?, public)
            }
            (SPARTAN_VERSION, proto::job::Inputs::Spartan(job)) => {
                Job::spartan(spartan::decode(job)?)
            }
            _ => return None,
        })
    };
    decode().ok_or(WireError::Malformed)
}
