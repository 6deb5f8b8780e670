//! Jobs as protobuf messages. Whatever arrives is checked: NATS is not trusted to be right.

use prost::Message;
use sumac_primitives::groth16::{BatchJob, Boundary, DigestBlinding, MapperJob};
use sumac_primitives::{
    Access, Address, Blinding, ExecutedRequest, Fr, Key, OldRecord, Record, Response, Seq, Value,
    field_from_bytes, field_to_bytes,
};
use sumac_proto::jobs::v1 as proto;
use sumac_trace::internal::groth16::Proof;

use crate::{Inputs, Job};

/// The version of the protocol between operator and workers.
pub(super) const VERSION: u32 = 1;
/// The `attempt` of a probe: a job with nothing to prove, which a worker answers at once.
pub(super) const PROBE: u32 = 0;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum WireError {
    #[error(
        "the job has version {0} and this worker reads {VERSION}; run the same release on both"
    )]
    Version(u32),
    #[error("the job is malformed")]
    Malformed,
}

pub(super) fn decode_proof(bytes: &[u8]) -> Option<Proof> {
    bytes.try_into().ok().map(Proof::from_bytes)
}

/// Its `attempt` is left at 0.
pub(super) fn encode_job(id: u64, job: &Job) -> proto::Job {
    proto::Job {
        version: VERSION,
        id,
        attempt: 0,
        size: job.circuit().size().into(),
        public_inputs: encode_fields(job.public_inputs()),
        inputs: Some(match job.inputs() {
            Inputs::Batch(batch) => proto::job::Inputs::Batch(encode_batch(batch)),
            Inputs::Mapper(mapper) => proto::job::Inputs::Mapper(encode_mapper(mapper)),
        }),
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
    if job.version != VERSION {
        return Err(WireError::Version(job.version));
    }
    let decode = || {
        let (size, public) = (
            job.size.try_into().ok()?,
            decode_fields(&job.public_inputs)?,
        );
        Some(match job.inputs.as_ref()? {
            proto::job::Inputs::Batch(batch) => Job::batch(size, decode_batch(batch)?, public),
            proto::job::Inputs::Mapper(mapper) => Job::mapper(size, decode_mapper(mapper)?, public),
        })
    };
    decode().ok_or(WireError::Malformed)
}

fn encode_batch(batch: &BatchJob) -> proto::Batch {
    proto::Batch {
        method: batch.method.into(),
        params: encode_fields(&batch.params),
        requests: batch.requests.iter().map(encode_request).collect(),
        blinding: batch.blinding.to_bytes().into(),
    }
}

fn decode_batch(batch: &proto::Batch) -> Option<BatchJob> {
    Some(BatchJob {
        method: batch.method.try_into().ok()?,
        params: decode_fields(&batch.params)?,
        requests: all(&batch.requests, decode_request)?,
        blinding: DigestBlinding::from_bytes(&batch.blinding)?,
    })
}

fn encode_request(request: &ExecutedRequest) -> proto::Request {
    proto::Request {
        seq: request.seq.get(),
        caller: request.caller.to_bytes().into(),
        blinding: request.blinding.to_bytes().into(),
        args: encode_fields(&request.args),
        hints: encode_fields(&request.hints),
        response: Some(match &request.response {
            Response::Accepted(result) => proto::request::Response::Result(encode_fields(result)),
            Response::Rejected(reason) => proto::request::Response::Rejected((*reason).into()),
        }),
        outputs: encode_fields(&request.outputs),
        accesses: request.accesses.iter().map(encode_access).collect(),
    }
}

fn decode_request(request: &proto::Request) -> Option<ExecutedRequest> {
    Some(ExecutedRequest {
        seq: Seq::new(request.seq)?,
        caller: Address::from_bytes(request.caller.as_slice().try_into().ok()?),
        blinding: Blinding::from_bytes(&request.blinding)?,
        args: decode_fields(&request.args)?,
        hints: decode_fields(&request.hints)?,
        response: match request.response.as_ref()? {
            proto::request::Response::Result(result) => Response::Accepted(decode_fields(result)?),
            proto::request::Response::Rejected(why) => Response::Rejected((*why).try_into().ok()?),
        },
        outputs: decode_fields(&request.outputs)?,
        accesses: all(&request.accesses, decode_access)?,
    })
}

fn encode_access(access: &Access) -> proto::Access {
    let old = access.old.as_ref();
    proto::Access {
        key: access.key.to_bytes().into(),
        old_seq: old.map_or(0, |old| old.seq.get()),
        old_value: encode_value(old.and_then(|old| old.value.as_ref())),
        new_value: encode_value(access.new.as_ref()),
    }
}

fn decode_access(access: &proto::Access) -> Option<Access> {
    let old = match (access.old_seq, decode_value(&access.old_value)?) {
        (0, None) => None,
        (seq, value) => Some(OldRecord {
            value,
            seq: Seq::new(seq)?,
        }),
    };
    Some(Access {
        key: Key::from_bytes(&access.key)?,
        old,
        new: decode_value(&access.new_value)?,
    })
}

fn encode_mapper(mapper: &MapperJob) -> proto::Mapper {
    let record = |record: &Record| proto::Record {
        key: record.key.to_bytes().into(),
        value: encode_value(record.value.as_ref()),
        seq: record.seq.get(),
    };
    proto::Mapper {
        lo_key: mapper.lo.key.to_bytes().into(),
        lo_blinding: mapper.lo.blinding.to_bytes().into(),
        records: mapper.records.iter().map(record).collect(),
        hi_blinding: mapper.hi_blinding.to_bytes().into(),
        kept_blinding: mapper.kept_blinding.to_bytes().into(),
        dropped_blinding: mapper.dropped_blinding.to_bytes().into(),
    }
}

fn decode_mapper(mapper: &proto::Mapper) -> Option<MapperJob> {
    let record = |record: &proto::Record| {
        Some(Record {
            key: Key::from_bytes(&record.key)?,
            value: decode_value(&record.value)?,
            seq: Seq::new(record.seq)?,
        })
    };
    Some(MapperJob {
        lo: Boundary {
            key: Key::from_bytes(&mapper.lo_key)?,
            blinding: Blinding::from_bytes(&mapper.lo_blinding)?,
        },
        records: all(&mapper.records, record)?,
        hi_blinding: Blinding::from_bytes(&mapper.hi_blinding)?,
        kept_blinding: DigestBlinding::from_bytes(&mapper.kept_blinding)?,
        dropped_blinding: DigestBlinding::from_bytes(&mapper.dropped_blinding)?,
    })
}

fn all<T, U>(items: &[T], decode: impl Fn(&T) -> Option<U>) -> Option<Vec<U>> {
    items.iter().map(decode).collect()
}

fn encode_fields(fields: &[Fr]) -> Vec<u8> {
    fields.iter().copied().flat_map(field_to_bytes).collect()
}

fn decode_fields(bytes: &[u8]) -> Option<Vec<Fr>> {
    bytes.chunks(32).map(field_from_bytes).collect()
}

fn encode_value(value: Option<&Value>) -> Vec<u8> {
    value.map(Value::to_bytes).unwrap_or_default()
}

/// `Some(None)` is an absent record.
fn decode_value(bytes: &[u8]) -> Option<Option<Value>> {
    match bytes {
        [] => Some(None),
        _ => Value::from_bytes(bytes).map(Some),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn jobs() -> [Job; 2] {
        let fields = |n: u64| vec![Fr::from(n), -Fr::from(n)];
        let key = |n: u64| Key::from_field(n.into()).unwrap();
        let value = |n| Some(Value::from_blocks(fields(n)));
        let seq = |n| Seq::new(n).unwrap();
        let blinding = |n| Blinding::from_uniform_bytes(&[n; 64]);
        let rho = |n| DigestBlinding::from_uniform_bytes(&[n; 64]);
        let old = |value| Some(OldRecord { value, seq: seq(3) });
        let access = |(old, new)| Access {
            key: key(4),
            old,
            new,
        };
        let accesses = [
            (None, value(5)),
            (old(None), None),
            (old(value(6)), value(7)),
        ];
        let request = |response| ExecutedRequest {
            seq: seq(8),
            caller: Address::from_bytes([9; 20]),
            blinding: blinding(10),
            args: fields(11),
            hints: fields(12),
            response,
            outputs: fields(13),
            accesses: accesses.clone().map(access).into(),
        };
        let responses = [
            Response::Accepted(vec![]),
            Response::Accepted(fields(14)),
            Response::Rejected(0),
        ];
        let batch = BatchJob {
            method: 2,
            params: fields(15),
            requests: responses.map(request).into(),
            blinding: rho(16),
        };
        let record = |value| Record {
            key: key(17),
            value,
            seq: seq(18),
        };
        let mapper = MapperJob {
            lo: Boundary {
                key: key(19),
                blinding: blinding(20),
            },
            records: vec![record(None), record(value(21))],
            hi_blinding: blinding(22),
            kept_blinding: rho(23),
            dropped_blinding: rho(24),
        };
        [
            Job::batch(5, batch, fields(25)),
            Job::mapper(9, mapper, fields(26)),
        ]
    }

    #[test]
    fn a_job_arrives_as_it_was_sent() {
        for job in jobs() {
            let bytes = encode_job(1, &job).encode_to_vec();
            assert_eq!(decode_job(&Message::decode(&*bytes).unwrap()), Ok(job));
        }
    }

    #[test]
    fn a_probe_is_as_large_as_the_job_that_it_stands_for_and_no_larger() {
        for bytes in [100, 130, 16_390, 1 << 20] {
            assert!((bytes - 2..=bytes).contains(&encode_probe(bytes).len()));
        }
    }

    #[test]
    fn a_job_of_a_later_version_is_refused_as_such() {
        let mut message = encode_job(1, &jobs()[0]);
        message.version += 1;
        assert_eq!(decode_job(&message), Err(WireError::Version(2)));
    }

    #[test]
    fn a_damaged_job_is_refused_or_decodes_to_what_its_bytes_say() {
        let mut rng = StdRng::seed_from_u64(6);
        for job in jobs() {
            let honest = encode_job(1, &job).encode_to_vec();
            for _ in 0..1000 {
                let mut bytes = honest.clone();
                bytes[rng.gen_range(0..honest.len())] = rng.r#gen();
                let Ok(message) = proto::Job::decode(&*bytes) else {
                    continue;
                };
                if let Ok(job) = decode_job(&message) {
                    assert!(encode_job(1, &job).inputs == message.inputs);
                }
            }
        }
    }
}
