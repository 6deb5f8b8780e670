//! What the operator keeps with each commit: with the commit's changes, all that the trace, the
//! witness, history and a repeated reply need.

use prost::Message;
use sumac_kvstore::{self as store, Commit};
use sumac_primitives::{
    Access, Address, Blinding, Commitment, ExecutedRequest, Key, OldRecord, Record, Response, Seq,
    Value, fields_from_bytes,
};
use sumac_trace::SignedRequest;
use sumac_trace::internal::Executed;

use crate::{Error, Result};

const VERSION: u8 = 1;

/// A commit's payload. Lists of leaves are 32 bytes for each.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Payload {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) signed: Vec<u8>,
    /// The blinding, and then the arguments.
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) opening: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    pub(crate) hints: Vec<u8>,
    /// 0, or 1 more than the position of the reason for a rejection.
    #[prost(uint32, tag = "4")]
    pub(crate) status: u32,
    #[prost(bytes = "vec", tag = "5")]
    pub(crate) result: Vec<u8>,
    /// The commitment to the response.
    #[prost(bytes = "vec", tag = "6")]
    pub(crate) response: Vec<u8>,
    #[prost(bytes = "vec", tag = "7")]
    pub(crate) outputs: Vec<u8>,
    /// Under Spartan, for each of the commit's changes, the place in the method that made it.
    #[prost(uint32, repeated, tag = "8")]
    pub(crate) cells: Vec<u32>,
    /// The addresses that it notifies, 20 bytes for each.
    #[prost(bytes = "vec", tag = "9")]
    pub(crate) notified: Vec<u8>,
}

impl Payload {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [&[VERSION], &self.encode_to_vec()[..]].concat()
    }

    pub(crate) fn of(commit: &Commit) -> Result<Self> {
        match commit.payload.split_first() {
            Some((&VERSION, message)) => Self::decode(message).map_err(|_| unreadable(commit)),
            Some((version, _)) => Err(Error::Invalid(format!(
                "the journal holds request {} in format version {version}, which this build \
                 cannot read; upgrade Sumac",
                commit.seq
            ))),
            None => Err(unreadable(commit)),
        }
    }
}

/// A request as the journal holds it.
pub(crate) struct Journalled {
    pub(crate) signed: SignedRequest,
    pub(crate) response: Commitment,
    pub(crate) executed: ExecutedRequest,
    pub(crate) cells: Vec<u32>,
    pub(crate) notified: Vec<Address>,
}

impl Journalled {
    pub(crate) fn of(commit: &Commit) -> Result<Self> {
        Self::decode(&Payload::of(commit)?, commit).ok_or_else(|| unreadable(commit))
    }

    /// The request as the trace holds it, but for what a backend adds.
    pub(crate) fn entry(&self) -> Executed {
        Executed {
            seq: self.executed.seq,
            request: self.signed.clone(),
            response: self.response,
            outputs: self.executed.outputs.clone(),
            points: None,
        }
    }

    fn decode(payload: &Payload, commit: &Commit) -> Option<Self> {
        let signed = SignedRequest::from_bytes(&payload.signed).ok()?;
        let (blinding, args) = payload.opening.split_at_checked(32)?;
        let executed = ExecutedRequest {
            seq: Seq::new(commit.seq)?,
            caller: signed.caller(),
            blinding: Blinding::from_bytes(blinding)?,
            args: fields_from_bytes(args)?,
            hints: fields_from_bytes(&payload.hints)?,
            response: match payload.status.checked_sub(1) {
                None => Response::Accepted(fields_from_bytes(&payload.result)?),
                Some(reason) => Response::Rejected(reason.try_into().ok()?),
            },
            outputs: fields_from_bytes(&payload.outputs)?,
            accesses: commit.changes.iter().map(access).collect::<Option<_>>()?,
        };
        Some(Self {
            signed,
            response: Commitment::from_bytes(&payload.response)?,
            executed,
            cells: payload.cells.clone(),
            notified: (payload.notified.as_chunks().0.iter().copied())
                .map(Address::from_bytes)
                .collect(),
        })
    }
}

/// The journal's checksums held, so the bytes are as they were written.
pub(crate) fn unreadable(commit: &Commit) -> Error {
    Error::bug(format!(
        "request {} of the journal cannot be decoded",
        commit.seq
    ))
}

fn access(change: &store::Change) -> Option<Access> {
    let old = match &change.old {
        Some(old) => {
            let Record { value, seq, .. } = record(&change.key, old)?;
            Some(OldRecord { value, seq })
        }
        None => None,
    };
    Some(Access {
        key: Key::from_bytes(&change.key)?,
        old,
        new: value(change.new.as_deref())?,
    })
}

/// The record that the store's bytes stand for.
pub(crate) fn record(key: &store::Key, record: &store::Record) -> Option<Record> {
    Some(Record {
        key: Key::from_bytes(key)?,
        value: value(record.value.as_deref())?,
        seq: Seq::new(record.seq)?,
    })
}

fn value(bytes: Option<&[u8]>) -> Option<Option<Value>> {
    bytes.map_or(Some(None), |bytes| Value::from_bytes(bytes).map(Some))
}
