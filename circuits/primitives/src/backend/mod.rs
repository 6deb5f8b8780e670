//! The ways to prove a program. What belongs to one of them alone lies in its module.

pub mod groth16;
pub mod spartan;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Blinding, Commitment, Error, Fr, Suite};

/// A proof system, with its way of auditing the state. A release names one, and programs do not
/// depend on it.
// Each crate that depends on the choice makes it in one `match`, in its own `backend` module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// Groth16 proofs of batches and mappers, over a set digest. It needs a trusted setup.
    #[default]
    Groth16,
    /// Spartan proofs over Pedersen commitments, which need no setup.
    Spartan,
}

impl Backend {
    /// Commits to the packed arguments of a request.
    pub(crate) fn commit_request(self, suite: Suite, r: Blinding, blocks: &[Fr]) -> Commitment {
        match self {
            Self::Groth16 => groth16::commit_message(suite, r, blocks),
            Self::Spartan => spartan::commit(blocks, r.into()).commitment(),
        }
    }

    /// Commits to the packed response to the request with this `id`.
    pub(crate) fn commit_response(
        self,
        suite: Suite,
        r: Blinding,
        id: &[u8; 32],
        blocks: &[Fr],
    ) -> Commitment {
        match self {
            Self::Groth16 => groth16::commit_message(suite, r, blocks),
            Self::Spartan => {
                spartan::commit(blocks, spartan::response_blinding(r, id, blocks)).commitment()
            }
        }
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "groth16" => Ok(Self::Groth16),
            "spartan" => Ok(Self::Spartan),
            _ => Err(Error::Backend),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Groth16 => "groth16",
            Self::Spartan => "spartan",
        })
    }
}
