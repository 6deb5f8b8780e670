//! Batches and mappers.

use sumac_primitives::groth16::{BatchJob, Boundary, DigestBlinding, MapperJob};
use sumac_primitives::{Blinding, Key, Record, Seq, fields_from_bytes, fields_to_bytes};
use sumac_proto::jobs::v1 as proto;

use super::request::{all, decode_request, decode_value, encode_request, encode_value};

pub(super) fn encode_batch(batch: &BatchJob) -> proto::Batch {
    proto::Batch {
        method: batch.method.into(),
        params: fields_to_bytes(&batch.params),
        requests: batch.requests.iter().map(encode_request).collect(),
        blinding: batch.blinding.to_bytes().into(),
    }
}

pub(super) fn decode_batch(batch: &proto::Batch) -> Option<BatchJob> {
    Some(BatchJob {
        method: batch.method.try_into().ok()?,
        params: fields_from_bytes(&batch.params)?,
        requests: all(&batch.requests, decode_request)?,
        blinding: DigestBlinding::from_bytes(&batch.blinding)?,
    })
}

pub(super) fn encode_mapper(mapper: &MapperJob) -> proto::Mapper {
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

pub(super) fn decode_mapper(mapper: &proto::Mapper) -> Option<MapperJob> {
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
