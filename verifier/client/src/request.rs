//! A signed request with its opening.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sumac_primitives::{Blinding, Fr, field_from_bytes, field_to_bytes};
use sumac_proto::v1::SubmitRequest;
use sumac_trace::{RequestId, ServiceId, SignedRequest};

/// A signed request, with the arguments and the blinding that open it. However often it is sent,
/// it runs at most once. [`Client::sign`](crate::Client::sign) makes one.
///
/// It remembers, with its clones, whether it may have run, and is then never reported as refused.
#[derive(Clone)]
pub struct Request {
    id: RequestId,
    pub(crate) signed: SignedRequest,
    pub(crate) blinding: Blinding,
    pub(crate) arguments: Vec<Fr>,
    /// How many of its sendings were not turned away.
    sendings: Arc<AtomicU64>,
}

impl Request {
    pub(crate) fn new(
        service: ServiceId,
        signed: SignedRequest,
        blinding: Blinding,
        arguments: Vec<Fr>,
    ) -> Self {
        Self {
            id: signed.id(service),
            signed,
            blinding,
            arguments,
            sendings: Arc::default(),
        }
    }

    /// Comes before each sending, so that it counts even if the sender's future is dropped.
    pub(crate) fn note_sent(&self) {
        self.sendings.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn note_turned_away(&self) {
        self.sendings.fetch_sub(1, Ordering::SeqCst);
    }

    pub(crate) fn may_have_run(&self) -> bool {
        self.sendings.load(Ordering::SeqCst) > 0
    }

    /// The id under which receipts and the trace know it.
    pub fn id(&self) -> RequestId {
        self.id
    }

    /// The last `seq` at which it may run.
    pub fn expiry(&self) -> u64 {
        self.signed.expiry()
    }

    /// The `SubmitRequest` message in protobuf's JSON form, which `grpcurl` takes. It shows the
    /// arguments, and lets whoever holds it read the response.
    pub fn to_json(&self) -> Value {
        let message = self.to_message();
        let text = |bytes: &Vec<u8>| BASE64_STANDARD.encode(bytes);
        json!({
            "signed": text(&message.signed),
            "blinding": text(&message.blinding),
            "arguments": message.arguments.iter().map(text).collect::<Vec<_>>(),
        })
    }

    #[doc(hidden)]
    pub fn signed(&self) -> &SignedRequest {
        &self.signed
    }

    #[doc(hidden)]
    pub fn opening(&self) -> (Blinding, &[Fr]) {
        (self.blinding, &self.arguments)
    }

    #[doc(hidden)]
    pub fn to_message(&self) -> SubmitRequest {
        SubmitRequest {
            signed: self.signed.to_bytes(),
            blinding: self.blinding.to_bytes().into(),
            arguments: self
                .arguments
                .iter()
                .map(|leaf| field_to_bytes(*leaf).into())
                .collect(),
        }
    }

    /// A request that was stored, and so may have been sent.
    #[doc(hidden)]
    pub fn from_message(service: ServiceId, message: &SubmitRequest) -> Option<Self> {
        let signed = SignedRequest::from_bytes(&message.signed).ok()?;
        let blinding = Blinding::from_bytes(&message.blinding)?;
        let request = Self::new(
            service,
            signed,
            blinding,
            decode_leaves(&message.arguments)?,
        );
        request.note_sent();
        Some(request)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

pub(crate) fn decode_leaves(leaves: &[Vec<u8>]) -> Option<Vec<Fr>> {
    leaves.iter().map(|leaf| field_from_bytes(leaf)).collect()
}
