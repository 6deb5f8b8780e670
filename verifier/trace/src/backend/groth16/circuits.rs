//! The Groth16 part of a release: a verifying key for each circuit, and how the keys were made.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use sumac_primitives::Schema;
use sumac_primitives::groth16::CircuitId;

use super::key::VerifyingKey;
use crate::layout::hash::Hash;
use crate::layout::wire::{Reader, Wire, Writer, fields};
use crate::rule::{Rule, Violation};

const MAX_CIRCUITS: usize = 2048;

/// How a release's keys are claimed to have been made. Only `sumac keys check` tests the claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "made_by", rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyOrigin {
    /// One party made them, and can forge proofs.
    OneParty,
    /// A ceremony made them. They are sound if, in each of its two phases, one contributor
    /// discarded their randomness.
    Ceremony {
        /// The fewest contributions that any circuit's key has.
        contributions: u32,
        /// The SHA-256 of the powers-of-tau file.
        powers_of_tau: Hash,
    },
    /// There are no keys: the release holds its circuits, and needs no trusted setup.
    NoSetup,
}

impl KeyOrigin {
    /// Whether, even by this claim, one party alone could forge proofs.
    pub fn rests_on_one_party(self) -> bool {
        !matches!(
            self,
            Self::Ceremony {
                contributions: 2..,
                ..
            } | Self::NoSetup
        )
    }
}

impl fmt::Display for KeyOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneParty => f.write_str("one party"),
            Self::NoSetup => f.write_str("no setup"),
            Self::Ceremony {
                contributions: 1, ..
            } => f.write_str("a ceremony of 1 contribution"),
            Self::Ceremony {
                contributions: count,
                ..
            } => {
                write!(f, "a ceremony of {count} contributions")
            }
        }
    }
}

impl Wire for KeyOrigin {
    fn write(&self, out: Writer) -> Writer {
        match self {
            // Groth16 keys cannot claim this, so nothing reads it.
            Self::NoSetup => out.u8(0),
            Self::OneParty => out.u8(1),
            Self::Ceremony {
                contributions,
                powers_of_tau,
            } => out.u8(2).put(contributions).put(powers_of_tau),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        match input.get::<u8>()? {
            1 => Ok(Self::OneParty),
            2 => Ok(Self::Ceremony {
                contributions: input.get()?,
                powers_of_tau: input.get()?,
            }),
            other => Err(input.malformed(format_args!("has keys of the unknown origin {other}"))),
        }
    }
}

/// One circuit of a release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Circuit {
    /// Which circuit it is.
    pub id: CircuitId,
    /// The hash of its R1CS.
    pub r1cs: Hash,
    /// Its verifying key.
    pub key: VerifyingKey,
}
fields!(Circuit: id, r1cs, key);

/// Stands for the mapper where a method's number would be. Methods are numbered below it.
const MAPPER: u8 = u8::MAX;

impl Wire for CircuitId {
    fn write(&self, out: Writer) -> Writer {
        match self {
            Self::Batch { method, size } => out.put(method).put(size),
            Self::Mapper { size } => out.u8(MAPPER).put(size),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(match (input.get()?, input.get()?) {
            (MAPPER, size) => Self::Mapper { size },
            (method, size) => Self::Batch { method, size },
        })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Circuits {
    pub(crate) origin: KeyOrigin,
    /// By rising id.
    pub(crate) list: Vec<Circuit>,
}

impl Circuits {
    pub(crate) fn check(&self, schema: &Schema) -> Result<(), Violation> {
        let method = |circuit: &Circuit| match circuit.id {
            CircuitId::Batch { method, .. } => Some(usize::from(method)),
            CircuitId::Mapper { .. } => None,
        };
        let covered: BTreeSet<_> = self.list.iter().map(method).collect();
        let needed = (0..schema.methods.len()).map(Some).chain([None]).collect();
        Rule::Circuits.require(covered == needed, || {
            "the release lacks a circuit for a method or the audit, or has one for no method".into()
        })?;
        self.list.iter().try_for_each(|Circuit { id, key, .. }| {
            let count = key.public_inputs();
            Rule::KeyInputs.require(id.public_inputs(schema).ok() == Some(count), || {
                format!("the key of {} takes {count} public inputs", id.name(schema))
            })
        })
    }
}

impl Wire for Circuits {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.origin).list(&self.list)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (origin, list): (_, Vec<Circuit>) = (input.get()?, input.list(MAX_CIRCUITS)?);
        if !list.is_sorted_by(|a, b| a.id < b.id) {
            return Err(input.malformed("lists a circuit twice, or out of order"));
        }
        Ok(Self { origin, list })
    }
}
