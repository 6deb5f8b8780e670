//! The ways to prove a program. What belongs to one of them alone lies in its module.

pub mod groth16;
pub mod spartan;

use crate::{Blinding, Commitment, Fr, Suite};

/// A proof system, with its way of auditing the state. A release names one.
///
/// Each crate that depends on the choice makes it in one `match`, in its own `backend` module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Groth16 proofs of batches and mappers, over a set digest.
    #[default]
    Groth16,
}

impl Backend {
    /// Commits to the packed arguments of a request, or to its packed response.
    pub(crate) fn commit_message(self, suite: Suite, r: Blinding, blocks: &[Fr]) -> Commitment {
        match self {
            Self::Groth16 => groth16::commit_message(suite, r, blocks),
        }
    }
}
