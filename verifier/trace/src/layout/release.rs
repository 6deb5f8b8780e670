//! A program as a verifier knows it: a schema, a backend, and what that needs to check proofs.

use std::sync::Arc;

use sumac_primitives::groth16::CircuitId;
use sumac_primitives::{Backend, Schema, Suite};

use super::hash::Hash;
use super::label::Label;
use super::wire::{Reader, Wire, Writer, decode, encode};
use crate::backend::groth16::circuits::{Circuit, Circuits, KeyOrigin};
use crate::rule::{Rule, Violation};

/// The version of the layout of a release.
const VERSION: u8 = 1;
/// The backend that this version names. The layout has no byte of its own for it.
const BACKEND: Backend = Backend::Groth16;

/// The most bytes of a release, keys and schema included.
pub(crate) const MAX_RELEASE_BYTES: usize = 3 << 20;
const MAX_SCHEMA_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
struct Contents {
    backend: Backend,
    schema: Schema,
    suite: Suite,
    circuits: Circuits,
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
            backend: BACKEND,
            schema,
            suite,
            circuits: Circuits {
                origin,
                list: circuits,
            },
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
        self.contents.circuits.origin
    }

    /// The schema, which has been validated.
    #[doc(hidden)]
    pub fn schema(&self) -> &Schema {
        &self.contents.schema
    }

    /// How the program is proven.
    #[doc(hidden)]
    pub fn backend(&self) -> Backend {
        self.contents.backend
    }

    /// The hash suite.
    #[doc(hidden)]
    pub fn suite(&self) -> Suite {
        self.contents.suite
    }

    /// The circuits, by rising id.
    #[doc(hidden)]
    pub fn circuits(&self) -> &[Circuit] {
        &self.contents.circuits.list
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
        out.put(&self.suite).put(&self.circuits)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            backend: BACKEND,
            schema: read_schema(input)?,
            suite: input.get()?,
            circuits: input.get()?,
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
        contents.circuits.check(&contents.schema)?;
        Ok(Self {
            hash: Label::Release.start().raw(&bytes).hash(),
            contents: Arc::new(contents),
        })
    }
}
