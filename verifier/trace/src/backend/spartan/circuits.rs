//! The Spartan part of a release: the circuits themselves.

use sumac_primitives::Schema;
use sumac_primitives::spartan::Circuits;

use crate::layout::wire::{Reader, Wire, Writer};
use crate::rule::{Rule, Violation};

/// The release's own bound is the bound on its parts.
const UNBOUNDED: usize = usize::MAX;

pub(crate) fn check(circuits: &Circuits, schema: &Schema) -> Result<(), Violation> {
    Rule::Circuits.require(
        circuits.list.len() == Circuits::parts(schema).count(),
        || "the release lacks a circuit for a method or the audit, or has one for no method".into(),
    )?;
    let valid = circuits.validate(schema);
    valid.map_err(|error| Violation::malformed(format!("the release's circuit {error}")))
}

/// Rows are mostly small numbers, so they go as postcard's integers of varying length.
fn rows(circuits: &Circuits) -> Vec<u8> {
    postcard::to_allocvec(&circuits.list).expect("circuits hold only numbers and lists")
}

impl Wire for Circuits {
    fn write(&self, out: Writer) -> Writer {
        out.list(&self.coefficients).sized(&rows(self))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (coefficients, bytes) = (input.list(UNBOUNDED)?, input.sized(UNBOUNDED)?);
        let circuits = postcard::from_bytes(bytes).map(|list| Self { coefficients, list });
        (circuits.ok().filter(|circuits| rows(circuits) == bytes))
            .ok_or_else(|| input.malformed("holds no circuits in their one encoding"))
    }
}
