//! Commitments: `H(domain; r, message…)` for a uniformly random `r` (clauses P3 and B3).

use std::fmt;

use ark_ff::{AdditiveGroup, PrimeField, UniformRand};
use rand::{CryptoRng, Rng, rngs::OsRng};

use crate::{
    BLOCK_BITS, Error, Fr, MethodSchema, Packing, Suite, field_from_bytes, field_to_bytes,
    hash::Domain,
};

/// The secret `r` of a commitment. It hides the message only if it is random and used once.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Blinding(Fr);

impl Blinding {
    /// Draws a blinding from the operating system's randomness.
    pub fn random() -> Self {
        Self::from_rng(&mut OsRng)
    }

    /// Draws a blinding from a generator, which may be seeded.
    #[doc(hidden)]
    pub fn from_rng(rng: &mut (impl Rng + CryptoRng)) -> Self {
        Self(Fr::rand(rng))
    }

    /// The blinding that uniformly random bytes stand for, such as the output of a PRF.
    #[doc(hidden)]
    pub fn from_uniform_bytes(bytes: &[u8; 64]) -> Self {
        Self(Fr::from_be_bytes_mod_order(bytes))
    }
}

impl fmt::Debug for Blinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Blinding(secret)")
    }
}

/// A value that hides a message and binds to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Commitment(Fr);

impl Commitment {
    /// Commits to blocks that are already packed.
    #[doc(hidden)]
    pub fn to_blocks(suite: Suite, domain: Domain, r: Blinding, blocks: &[Fr]) -> Self {
        Self(suite.hash(domain, &[&[r.0], blocks].concat()))
    }
}

macro_rules! field_element {
    ($($name:ident),*) => {$(
        impl $name {
            /// 32 bytes, big-endian.
            pub fn to_bytes(self) -> [u8; 32] {
                field_to_bytes(self.0)
            }

            /// Reads what [`Self::to_bytes`] wrote, and nothing else.
            pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
                field_from_bytes(bytes).map(Self)
            }
        }

        impl From<Fr> for $name {
            fn from(value: Fr) -> Self {
                Self(value)
            }
        }

        impl From<$name> for Fr {
            fn from(value: $name) -> Self {
                value.0
            }
        }
    )*};
}

field_element!(Blinding, Commitment);

/// A method's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    /// The leaves of its result.
    Accepted(Vec<Fr>),
    /// The position of the reason in [`MethodSchema::reasons`].
    Rejected(u8),
}

impl Response {
    /// The width of the status in front of a result: 0, or 1 more than a reason's position.
    pub const STATUS_BITS: u32 = 8;
}

/// The one-bit tag that tells a request's two commitments apart. It is each message's first leaf.
#[derive(Clone, Copy)]
pub enum MessageRole {
    /// The message is the arguments.
    Request = 0,
    /// The message is the status and the result.
    Response = 1,
}

impl MessageRole {
    /// How the tag, and then leaves of these widths, are packed.
    pub fn packing(widths: &[u32]) -> Packing {
        Packing::new(&[&[1], widths].concat(), BLOCK_BITS)
    }

    fn commit(self, suite: Suite, r: Blinding, widths: &[u32], leaves: &[Fr]) -> Commitment {
        let blocks = Self::packing(widths).pack(&[&[Fr::from(self as u8)], leaves].concat());
        Commitment::to_blocks(suite, Domain::MESSAGE, r, &blocks)
    }
}

impl MethodSchema {
    /// Commits to the arguments of a request, if they are this method's.
    #[doc(hidden)]
    pub fn commit_request(
        &self,
        suite: Suite,
        r: Blinding,
        args: &[Fr],
    ) -> Result<Commitment, Error> {
        self.check_args(args)?;
        Ok(MessageRole::Request.commit(suite, r, &self.arg_widths(), args))
    }

    /// Commits to a response, if it is one of this method's. `r` is the request's.
    #[doc(hidden)]
    pub fn commit_response(
        &self,
        suite: Suite,
        r: Blinding,
        response: &Response,
    ) -> Result<Commitment, Error> {
        let widths = [vec![Response::STATUS_BITS], self.result.widths()].concat();
        let mut leaves = vec![Fr::ZERO; widths.len()];
        match response {
            Response::Accepted(result) => {
                self.result.check(result)?;
                leaves[1..].copy_from_slice(result);
            }
            Response::Rejected(reason) if usize::from(*reason) < self.reasons.len() => {
                leaves[0] = Fr::from(u32::from(*reason) + 1);
            }
            Response::Rejected(reason) => return Err(Error::Reason(*reason)),
        }
        Ok(MessageRole::Response.commit(suite, r, &widths, &leaves))
    }
}
