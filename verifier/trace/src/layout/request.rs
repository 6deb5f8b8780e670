//! The public, signed part of a request.

use std::ops::RangeInclusive;

use sumac_primitives::{Address, Commitment, Seq};

use super::hash::{RequestId, ServiceId};
use super::key::{PublicKey, Signature, SigningKey};
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::{Rule, Violation};

/// The versions of the layout of a signed request: without a window of time, and with one.
const VERSION: u8 = 1;
const WITH_WINDOW: u8 = 2;

/// A request runs at a `seq` with `seq ≤ expiry < seq + EXPIRY_WINDOW`.
pub const EXPIRY_WINDOW: u64 = 1 << 20;

/// The longest name of a method, in bytes.
pub(crate) const MAX_METHOD_NAME: usize = u8::MAX as usize;

/// What a caller signs, and the signature. The arguments are hidden in a commitment.
///
/// The method goes by name, so that an upgrade that renumbers methods cannot turn a request that
/// was signed before it into a call of another method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedRequest {
    method: String,
    commitment: Commitment,
    expiry: u64,
    window: Option<RangeInclusive<u64>>,
    caller: PublicKey,
    signature: Signature,
}

impl SignedRequest {
    /// Signs a call of `method`, which may run at any `seq` up to `expiry`.
    ///
    /// # Panics
    /// If the name is longer than 255 bytes, which no schema's is.
    pub fn sign(
        key: &SigningKey,
        service: ServiceId,
        method: &str,
        commitment: Commitment,
        expiry: u64,
    ) -> Self {
        Self::sign_within(key, service, method, commitment, expiry, None)
    }

    /// As [`Self::sign`]. A method that reads the time needs a `window`, and no other takes one: the
    /// earliest and the latest time at which the call may run, in seconds since 1970.
    pub fn sign_within(
        key: &SigningKey,
        service: ServiceId,
        method: &str,
        commitment: Commitment,
        expiry: u64,
        window: Option<RangeInclusive<u64>>,
    ) -> Self {
        assert!(
            method.len() <= MAX_METHOD_NAME,
            "a method's name is at most 255 bytes"
        );
        let (method, caller) = (method.to_owned(), key.public_key());
        let mut request = Self {
            method,
            commitment,
            expiry,
            window,
            caller,
            signature: [0; 64],
        };
        request.signature = key.sign(&request.message(service));
        request
    }

    /// The name of the method.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The commitment to the arguments.
    pub fn commitment(&self) -> Commitment {
        self.commitment
    }

    /// The last `seq` at which the request may run.
    pub fn expiry(&self) -> u64 {
        self.expiry
    }

    /// The earliest and the latest time at which it may run, if its method reads the time.
    pub fn window(&self) -> Option<RangeInclusive<u64>> {
        self.window.clone()
    }

    /// The caller's address.
    pub fn caller(&self) -> Address {
        self.caller.address()
    }

    /// The request's id at `service`. The signature is no part of it.
    pub fn id(&self, service: ServiceId) -> RequestId {
        let message = self
            .write_terms(Label::RequestId.start().put(&service))
            .put(&self.caller);
        RequestId::from_bytes(message.hash().to_bytes())
    }

    /// Checks that the caller signed this request for `service`.
    pub fn verify(&self, service: ServiceId) -> Result<(), Violation> {
        let signed = self.caller.signed(&self.message(service), &self.signature);
        Rule::RequestSignature.require(signed, || {
            "the request is not signed by its caller for this service".into()
        })
    }

    /// The request's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a request, without checking its signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "request")
    }

    pub(crate) fn check_expiry(&self, seq: Seq) -> Result<(), Violation> {
        let (seq, expiry) = (seq.get(), self.expiry);
        Rule::Expired.require(seq <= expiry, || {
            format!("request {seq} expired at seq {expiry}")
        })?;
        Rule::ExpiryWindow.require(expiry < seq + EXPIRY_WINDOW, || {
            format!("request {seq} has the expiry {expiry}, too far ahead")
        })
    }

    /// The key, the message and the signature, for checking in a batch.
    pub(crate) fn signature_parts(&self, service: ServiceId) -> (PublicKey, Vec<u8>, Signature) {
        (self.caller, self.message(service), self.signature)
    }

    fn message(&self, service: ServiceId) -> Vec<u8> {
        self.write_terms(Label::Request.start().put(&service))
            .finish()
    }

    fn write_terms(&self, out: Writer) -> Writer {
        self.write_terms_with(out, Some(self.commitment))
    }

    fn write_terms_with(&self, out: Writer, commitment: Option<Commitment>) -> Writer {
        let out = out.name(&self.method);
        let out = commitment.iter().fold(out, Writer::put).put(&self.expiry);
        // The name's length fixes that of terms without a window, so the two never read alike.
        let ends = self.window.iter().flat_map(|it| [it.start(), it.end()]);
        ends.fold(out, Writer::put)
    }

    /// Its layout, with the `commitment` left out if there is none.
    pub(super) fn write_with(&self, out: Writer, commitment: Option<Commitment>) -> Writer {
        let version = self.window.as_ref().map_or(VERSION, |_| WITH_WINDOW);
        self.write_terms_with(out.u8(version), commitment)
            .put(&self.caller)
            .put(&self.signature)
    }

    /// Reads its layout, from which a commitment that is `known` was left out.
    pub(super) fn read_with(
        input: &mut Reader<'_>,
        known: Option<Commitment>,
    ) -> Result<Self, Violation> {
        let version = input.version_up_to(WITH_WINDOW)?;
        Ok(Self {
            method: input.name()?,
            commitment: known.map_or_else(|| input.get(), Ok)?,
            expiry: input.get()?,
            window: match version {
                VERSION => None,
                _ => Some(input.get()?..=input.get()?),
            },
            caller: input.get()?,
            signature: input.get()?,
        })
    }
}

impl Wire for SignedRequest {
    fn write(&self, out: Writer) -> Writer {
        self.write_with(out, Some(self.commitment))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::read_with(input, None)
    }
}
