//! A program as a verifier knows it: a schema, a backend, and what that needs to check proofs.

use std::sync::Arc;

use sumac_primitives::groth16::CircuitId;
use sumac_primitives::{Backend, Obstacle, Schema, Suite, spartan};

use super::hash::Hash;
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::backend::groth16::circuits::{Circuit, Circuits, KeyOrigin};
use crate::backend::spartan::circuits::check as check_spartan;
use crate::rule::{Rule, Violation};

/// The version of the layout that names no backend. It is that of every Groth16 release whose schema
/// the first release can read, and of no other, so a release has one encoding.
const FIRST_VERSION: u8 = 1;
/// The version that names its backend. An older build then says that it is too old.
const VERSION: u8 = 2;
const GROTH16: u8 = 0;
const SPARTAN: u8 = 1;

/// The most bytes of a release, keys and schema included.
pub(crate) const MAX_RELEASE_BYTES: usize = 3 << 20;
const MAX_SCHEMA_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
struct Contents {
    schema: Schema,
    suite: Suite,
    proofs: Proofs,
}

/// What a backend needs to check proofs.
#[derive(Debug, PartialEq, Eq)]
enum Proofs {
    Groth16(Circuits),
    Spartan(spartan::Circuits),
}

/// One version of a program, with its keys or its circuits. A genesis holds the first, and an upgrade brings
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
            proofs: Proofs::Groth16(Circuits {
                origin,
                list: circuits,
            }),
        }))
    }

    /// A release for the Spartan backend. It checks the parts as a verifier will.
    #[doc(hidden)]
    pub fn spartan(
        schema: Schema,
        suite: Suite,
        circuits: spartan::Circuits,
    ) -> Result<Self, Violation> {
        Self::from_bytes(&encode(&Contents {
            schema,
            suite,
            proofs: Proofs::Spartan(circuits),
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
        match &self.contents.proofs {
            Proofs::Groth16(circuits) => circuits.origin,
            Proofs::Spartan(_) => KeyOrigin::NoSetup,
        }
    }

    /// The schema, which has been validated.
    #[doc(hidden)]
    pub fn schema(&self) -> &Schema {
        &self.contents.schema
    }

    /// How the program is proven.
    pub fn backend(&self) -> Backend {
        match self.contents.proofs {
            Proofs::Groth16(_) => Backend::Groth16,
            Proofs::Spartan(_) => Backend::Spartan,
        }
    }

    /// The hash suite.
    #[doc(hidden)]
    pub fn suite(&self) -> Suite {
        self.contents.suite
    }

    /// The Groth16 circuits, by rising id.
    #[doc(hidden)]
    pub fn circuits(&self) -> &[Circuit] {
        match &self.contents.proofs {
            Proofs::Groth16(circuits) => &circuits.list,
            Proofs::Spartan(_) => &[],
        }
    }

    /// The circuits of a release for Spartan, which have been validated.
    #[doc(hidden)]
    pub fn spartan_circuits(&self) -> Option<&spartan::Circuits> {
        match &self.contents.proofs {
            Proofs::Groth16(_) => None,
            Proofs::Spartan(circuits) => Some(circuits),
        }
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
        Rule::SameBackend.require(self.backend() == next.backend(), || {
            let (from, to) = (self.backend(), next.backend());
            format!("the upgrade changes the backend from {from} to {to}")
        })?;
        Rule::SameSuite.require(self.suite() == next.suite(), || {
            format!(
                "the upgrade changes the hash suite from {} to {}",
                self.suite(),
                next.suite()
            )
        })?;
        let mut obstacles = self.schema().obstacles(next.schema()).into_iter();
        obstacles.try_for_each(|obstacle| {
            let rule = match obstacle {
                Obstacle::Layout(..) => Rule::SameLayout,
                Obstacle::Table(..) => Rule::SameTables,
                Obstacle::Params(..) => Rule::SameParameters,
            };
            rule.require(false, || obstacle.to_string())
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

/// Canonical JSON: members in the order of declaration, and no white space.
/// A schema's one encoding.
pub fn schema_json(schema: &Schema) -> Vec<u8> {
    serde_json::to_vec(schema).expect("a schema holds only strings, numbers and lists")
}

/// Reads that encoding after its length, and validates the schema.
pub fn read_schema(input: &mut Reader<'_>) -> Result<Schema, Violation> {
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
        let program = |out: Writer| out.sized(&schema_json(&self.schema)).put(&self.suite);
        match &self.proofs {
            Proofs::Groth16(circuits) if self.schema.is_of_first_release() => {
                program(out.u8(FIRST_VERSION)).put(circuits)
            }
            Proofs::Groth16(circuits) => program(out.u8(VERSION)).u8(GROTH16).put(circuits),
            Proofs::Spartan(circuits) => program(out.u8(VERSION)).u8(SPARTAN).put(circuits),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let version = input.version_up_to(VERSION)?;
        let (schema, suite) = (read_schema(input)?, input.get()?);
        let backend = match version {
            FIRST_VERSION => GROTH16,
            _ => input.get()?,
        };
        if (version == FIRST_VERSION) != (backend == GROTH16 && schema.is_of_first_release()) {
            return Err(input.malformed("has another version than its schema calls for"));
        }
        let proofs = match backend {
            GROTH16 => Proofs::Groth16(input.get()?),
            SPARTAN => Proofs::Spartan(input.get()?),
            _ => return Err(input.malformed("names an unknown backend; it needs a newer Sumac")),
        };
        Ok(Self {
            schema,
            suite,
            proofs,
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
        match &contents.proofs {
            Proofs::Groth16(circuits) => circuits.check(&contents.schema)?,
            Proofs::Spartan(circuits) => check_spartan(circuits, &contents.schema)?,
        }
        Ok(Self {
            hash: Label::Release.start().raw(&bytes).hash(),
            contents: Arc::new(contents),
        })
    }
}
