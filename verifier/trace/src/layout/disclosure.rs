//! One request, shown whole.

use std::fmt;

use sumac_primitives::{Blinding, Fr, Response};

use super::label::Label;
use super::primitives::MAX_LEAVES;
use super::receipt::Receipt;
use super::request::SignedRequest;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::Violation;

/// A request with its opening, its response and its receipt: all that shows a third party what was
/// asked and answered. It is private, and `Debug` shows only its `seq`.
///
/// It does not show who is presenting it, nor whether it was presented before.
#[derive(Clone, PartialEq, Eq)]
pub struct Disclosure {
    pub(crate) request: SignedRequest,
    pub(crate) blinding: Blinding,
    pub(crate) arguments: Vec<Fr>,
    pub(crate) response: Response,
    pub(crate) receipt: Receipt,
}

impl Disclosure {
    /// Puts the parts together, without checking them.
    #[doc(hidden)]
    pub fn new(
        request: SignedRequest,
        (blinding, arguments): (Blinding, Vec<Fr>),
        response: Response,
        receipt: Receipt,
    ) -> Self {
        Self {
            request,
            blinding,
            arguments,
            response,
            receipt,
        }
    }

    /// What its caller signed.
    pub fn request(&self) -> &SignedRequest {
        &self.request
    }

    /// What the operator signed.
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }

    /// The arguments and the response, which mean nothing until it is checked.
    #[doc(hidden)]
    pub fn contents(&self) -> (&[Fr], &Response) {
        (&self.arguments, &self.response)
    }

    /// The disclosure's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a disclosure, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "disclosure")
    }
}

impl fmt::Debug for Disclosure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Disclosure")
            .field("seq", &self.receipt.seq())
            .finish_non_exhaustive()
    }
}

impl Wire for Disclosure {
    fn write(&self, out: Writer) -> Writer {
        out.label(Label::Disclosure)
            .put(&self.request)
            .put(&self.blinding)
            .list(&self.arguments)
            .put(&self.response)
            .put(&self.receipt)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::Disclosure)?;
        Ok(Self {
            request: input.get()?,
            blinding: input.get()?,
            arguments: input.list(MAX_LEAVES)?,
            response: input.get()?,
            receipt: input.get()?,
        })
    }
}
