//! Executed requests and their parts, which the jobs of both backends hold.

use sumac_primitives::{
    Access, Address, Blinding, ExecutedRequest, Key, OldRecord, Response, Seq, Value,
    fields_from_bytes, fields_to_bytes,
};
use sumac_proto::jobs::v1 as proto;

pub(super) fn encode_request(request: &ExecutedRequest) -> proto::Request {
    proto::Request {
        seq: request.seq.get(),
        caller: request.caller.to_bytes().into(),
        blinding: request.blinding.to_bytes().into(),
        args: fields_to_bytes(&request.args),
        hints: fields_to_bytes(&request.hints),
        response: Some(match &request.response {
            Response::Accepted(result) => proto::request::Response::Result(fields_to_bytes(result)),
            Response::Rejected(reason) => proto::request::Response::Rejected((*reason).into()),
        }),
        outputs: fields_to_bytes(&request.outputs),
        accesses: request.accesses.iter().map(encode_access).collect(),
    }
}

pub(super) fn decode_request(request: &proto::Request) -> Option<ExecutedRequest> {
    Some(ExecutedRequest {
        seq: Seq::new(request.seq)?,
        caller: Address::from_bytes(request.caller.as_slice().try_into().ok()?),
        blinding: Blinding::from_bytes(&request.blinding)?,
        args: fields_from_bytes(&request.args)?,
        hints: fields_from_bytes(&request.hints)?,
        response: match request.response.as_ref()? {
            proto::request::Response::Result(result) => {
                Response::Accepted(fields_from_bytes(result)?)
            }
            proto::request::Response::Rejected(why) => Response::Rejected((*why).try_into().ok()?),
        },
        outputs: fields_from_bytes(&request.outputs)?,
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

pub(super) fn all<T, U>(items: &[T], decode: impl Fn(&T) -> Option<U>) -> Option<Vec<U>> {
    items.iter().map(decode).collect()
}

pub(super) fn encode_value(value: Option<&Value>) -> Vec<u8> {
    value.map(Value::to_bytes).unwrap_or_default()
}

/// `Some(None)` is an absent record.
pub(super) fn decode_value(bytes: &[u8]) -> Option<Option<Value>> {
    match bytes {
        [] => Some(None),
        _ => Value::from_bytes(bytes).map(Some),
    }
}
