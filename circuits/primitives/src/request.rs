//! A request that has run: all that a prover needs of it, and what is public.

use crate::{Address, Blinding, Commitment, Fr, Key, Seq, Value};

/// A method's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    /// The leaves of its result.
    Accepted(Vec<Fr>),
    /// The position of the reason in [`MethodSchema::reasons`](crate::MethodSchema::reasons).
    Rejected(u8),
}

impl Response {
    /// The width of the status in front of a result: 0, or 1 more than a reason's position.
    pub const STATUS_BITS: u32 = 8;
}

/// A record as a request found it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OldRecord {
    /// Its value, or `None` if it was absent.
    pub value: Option<Value>,
    /// The request that touched it before.
    pub seq: Seq,
}

/// What a request did to one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The key.
    pub key: Key,
    /// The record that it read, or `None` if the key was fresh.
    pub old: Option<OldRecord>,
    /// The value that it left, or `None` for an absent record.
    pub new: Option<Value>,
}

/// A request that has been executed and given its place in the trace. All of it is private.
#[derive(Clone, PartialEq, Eq)]
pub struct ExecutedRequest {
    /// Its position in the trace.
    pub seq: Seq,
    /// Who signed it.
    pub caller: Address,
    /// The `r` of both of its commitments.
    pub blinding: Blinding,
    /// The leaves of its arguments.
    pub args: Vec<Fr>,
    /// The leaves of its hints.
    pub hints: Vec<Fr>,
    /// Its answer.
    pub response: Response,
    /// The leaves that it published, and then its time if it read that.
    pub outputs: Vec<Fr>,
    /// Each distinct key that it touched.
    pub accesses: Vec<Access>,
}

/// What is public about one executed request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Its position in the trace.
    pub seq: Seq,
    /// Who signed it.
    pub caller: Address,
    /// The commitment to its arguments.
    pub request: Commitment,
    /// The commitment to its response.
    pub response: Commitment,
    /// The leaves that it published, and then its time if it read that.
    pub outputs: Vec<Fr>,
}
