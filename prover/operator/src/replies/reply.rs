//! What is remembered of a request, so that it runs once and can be answered again.

use prost::Message;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use sumac_primitives::{Commitment, Seq, fields_from_bytes};
use sumac_proto::v1::SubmitReply;
use sumac_trace::{Receipt, RequestId, ServiceId, SigningKey};

use crate::journal::Payload;
use crate::segment::{Part, fingerprint};

/// All of a reply but its `seq`, which its place gives, and its signature, which is deterministic.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Reply {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) id: Vec<u8>,
    /// A hash of the opening. Unlike the commitment, it can be checked after an upgrade has
    /// changed or removed the method.
    #[prost(bytes = "vec", tag = "2")]
    opening: Vec<u8>,
    #[prost(uint32, tag = "3")]
    status: u32,
    #[prost(bytes = "vec", tag = "4")]
    result: Vec<u8>,
    #[prost(bytes = "vec", tag = "5")]
    response: Vec<u8>,
    #[prost(bytes = "vec", tag = "6")]
    outputs: Vec<u8>,
}

fn hash_opening(opening: &[u8]) -> [u8; 32] {
    let hasher = Sha256::new_with_prefix(b"sumac/v1/remembered-opening\0");
    hasher.chain_update(opening).finalize().into()
}

impl Reply {
    pub(crate) fn new(id: RequestId, payload: Payload) -> Self {
        Self {
            id: id.to_bytes().into(),
            opening: hash_opening(&payload.opening).into(),
            status: payload.status,
            result: payload.result,
            response: payload.response,
            outputs: payload.outputs,
        }
    }

    /// Stands for a reply of which only the fingerprint could be read, so that its request still
    /// runs only once.
    pub(super) fn lost(fingerprint: u64) -> Self {
        Self {
            id: fingerprint.to_be_bytes().into(),
            ..Self::default()
        }
    }

    pub(super) fn is_lost(&self) -> bool {
        self.opening.is_empty()
    }

    /// Whether a sender who supplies `opening` may have this reply.
    pub(crate) fn is_opened_by(&self, opening: &[u8]) -> bool {
        self.opening.ct_eq(&hash_opening(opening)).into()
    }

    /// The reply as it is sent. Sign only what is durable.
    pub(crate) fn sign(
        &self,
        key: &SigningKey,
        service: ServiceId,
        seq: u64,
    ) -> Option<SubmitReply> {
        let receipt = Receipt::sign(
            key,
            service,
            Seq::new(seq)?,
            RequestId::from_bytes(self.id[..].try_into().ok()?),
            Commitment::from_bytes(&self.response)?,
            fields_from_bytes(&self.outputs)?,
        );
        Some(SubmitReply {
            receipt: receipt.to_bytes(),
            status: self.status,
            result: self.result.chunks(32).map(Vec::from).collect(),
            seq,
        })
    }
}

impl Part for Reply {
    const HAS_ONE_FINGERPRINT: bool = true;

    fn fingerprints(&self) -> impl Iterator<Item = u64> {
        [fingerprint(&self.id)].into_iter()
    }
}
