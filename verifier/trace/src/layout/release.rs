//! A program as a verifier knows it: a schema, and a verifying key for each circuit.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sumac_primitives::{CircuitId, Schema, Suite};

use super::hash::Hash;
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode, fields};
use crate::groth16::key::VerifyingKey;
use crate::rule::{Rule, Violation};

/// The version of the layout of a release.
const VERSION: u8 = 1;

/// The most bytes of a release, keys and schema included.
pub(crate) const MAX_RELEASE_BYTES: usize = 3 << 20;
const MAX_SCHEMA_BYTES: usize = 1 << 20;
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
}

impl KeyOrigin {
    /// Whether, even by this claim, one party alone could forge proofs.
    pub fn rests_on_one_party(self) -> bool {
        !matches!(
            self,
            Self::Ceremony {
                contributions: 2..,
                ..
            }
        )
    }
}

impl fmt::Display for KeyOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneParty => f.write_str("one party"),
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

#[derive(Debug, PartialEq, Eq)]
struct Contents {
    schema: Schema,
    suite: Suite,
    origin: KeyOrigin,
    circuits: Vec<Circuit>,
}

/// One version of a program, with its keys. A genesis holds the first, and an upgrade brings
/// another. Clones share it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    hash: Hash,
    contents: Arc<Contents>,
}

impl Release {
    /// Checks the parts as a verifier will. The circuits may come in any order.
    #[doc(hidden)]
    pub fn new(
        schema: Schema,
        suite: Suite,
        origin: KeyOrigin,
        mut circuits: Vec<Circuit>,
    ) -> Result<Self, Violation> {
        circuits.sort_by_key(|circuit| circuit.id);
        Self::from_bytes(&encode(&Contents {
            schema,
            suite,
            origin,
            circuits,
        }))
    }

    /// The hash of the whole release. An auditor approves a release by this hash.
    pub fn hash(&self) -> Hash {
        self.hash
    }

    /// The program's name, which is only a claim.
    pub fn name(&self) -> &str {
        &self.contents.schema.name
    }

    /// How the keys are claimed to have been made.
    pub fn key_origin(&self) -> KeyOrigin {
        self.contents.origin
    }

    /// The schema, which has been validated.
    #[doc(hidden)]
    pub fn schema(&self) -> &Schema {
        &self.contents.schema
    }

    /// The hash suite.
    #[doc(hidden)]
    pub fn suite(&self) -> Suite {
        self.contents.suite
    }

    /// The circuits, by rising id.
    #[doc(hidden)]
    pub fn circuits(&self) -> &[Circuit] {
        &self.contents.circuits
    }

    /// The circuit with this id.
    #[doc(hidden)]
    pub fn circuit(&self, id: CircuitId) -> Option<&Circuit> {
        let found = self
            .circuits()
            .binary_search_by_key(&id, |circuit| circuit.id);
        found.ok().map(|index| &self.circuits()[index])
    }

    /// Checks that a service of this release can carry its state on under `next`.
    pub fn check_upgrade(&self, next: &Self) -> Result<(), Violation> {
        let (old, new) = (self.schema(), next.schema());
        Rule::SameSuite.require(self.suite() == next.suite(), || {
            format!(
                "the upgrade changes the hash suite from {} to {}",
                self.suite(),
                next.suite()
            )
        })?;
        Rule::SameLayout.require(old.layout == new.layout, || {
            "the upgrade packs records differently; a new table must fit the old layout".into()
        })?;
        old.tables.iter().try_for_each(|table| {
            Rule::SameTables.require(new.tables.contains(table), || {
                format!(
                    "the upgrade drops table {}, or changes its types",
                    table.tag
                )
            })
        })?;
        Rule::SameParameters.require(old.params == new.params, || {
            "the upgrade changes the names or types of the parameters".into()
        })
    }

    /// The release's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads and checks a release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "release")
    }
}

impl Contents {
    fn check(&self) -> Result<(), Violation> {
        let method = |circuit: &Circuit| match circuit.id {
            CircuitId::Batch { method, .. } => Some(usize::from(method)),
            CircuitId::Mapper { .. } => None,
        };
        let covered: BTreeSet<_> = self.circuits.iter().map(method).collect();
        let needed = (0..self.schema.methods.len())
            .map(Some)
            .chain([None])
            .collect();
        Rule::Circuits.require(covered == needed, || {
            "the release lacks a circuit for a method or the audit, or has one for no method".into()
        })?;
        self.circuits
            .iter()
            .try_for_each(|Circuit { id, key, .. }| {
                let count = key.public_inputs();
                Rule::KeyInputs.require(id.public_inputs(&self.schema).ok() == Some(count), || {
                    format!(
                        "the key of {} takes {count} public inputs",
                        id.name(&self.schema)
                    )
                })
            })
    }
}

/// Canonical JSON: members in the order of declaration, and no white space.
fn schema_json(schema: &Schema) -> Vec<u8> {
    serde_json::to_vec(schema).expect("a schema holds only strings, numbers and lists")
}

fn read_schema(input: &mut Reader<'_>) -> Result<Schema, Violation> {
    let json = input.sized(MAX_SCHEMA_BYTES)?;
    let schema = serde_json::from_slice::<Schema>(json)
        .ok()
        .filter(|schema| schema_json(schema) == json)
        .ok_or_else(|| input.malformed("holds no schema in canonical JSON"))?;
    let valid = schema
        .validate()
        .map_err(|error| format!("the schema is not valid: {error}"));
    Rule::Schema.require(valid.is_ok(), || valid.err().unwrap_or_default())?;
    Ok(schema)
}

impl Wire for Contents {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).sized(&schema_json(&self.schema));
        out.put(&self.suite).put(&self.origin).list(&self.circuits)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        let (schema, suite, origin) = (read_schema(input)?, input.get()?, input.get()?);
        let circuits: Vec<Circuit> = input.list(MAX_CIRCUITS)?;
        if !circuits.is_sorted_by(|a, b| a.id < b.id) {
            return Err(input.malformed("lists a circuit twice, or out of order"));
        }
        Ok(Self {
            schema,
            suite,
            origin,
            circuits,
        })
    }
}

impl Wire for Release {
    fn write(&self, out: Writer) -> Writer {
        out.put(&*self.contents)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let contents: Contents = input.get()?;
        let bytes = encode(&contents);
        if bytes.len() > MAX_RELEASE_BYTES {
            return Err(input.malformed(format_args!("takes over {MAX_RELEASE_BYTES} bytes")));
        }
        contents.check()?;
        Ok(Self {
            hash: Label::Release.start().raw(&bytes).hash(),
            contents: Arc::new(contents),
        })
    }
}
