//! How a program's source differs from what some keys were made for.

use sumac_circuits::internal::Machine;
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::spartan::Part;
use sumac_primitives::{MethodSchema, Schema};

/// A part of the source that is not what some keys were made for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)] // Each message says it.
pub enum Difference {
    #[error("method `{name}` ({location}) has other constraints")]
    Constraints { name: String, location: String },
    #[error("method `{name}` ({location}) has other arguments, results, reasons or outputs")]
    Signature { name: String, location: String },
    #[error("method `{name}` ({location}) is in another place in the list of methods")]
    Moved { name: String, location: String },
    #[error("method `{name}` ({location}) has no keys")]
    Added { name: String, location: String },
    #[error("method `{name}` is not in the source")]
    Removed { name: String },
    #[error("the program has other tables")]
    Tables,
    #[error("the program has other parameters")]
    Parameters,
    #[error("the audit has other constraints")]
    Audit,
}

impl Difference {
    /// The part of the source that a circuit with another hash points to.
    pub(crate) fn in_circuit(machine: &Machine, id: CircuitId) -> Self {
        match id {
            CircuitId::Mapper { .. } => Self::Audit,
            CircuitId::Batch { method, .. } => Self::in_method(machine, method),
        }
    }

    /// The same for a Spartan circuit with other rows.
    pub(crate) fn in_part(machine: &Machine, part: Part) -> Self {
        match part {
            Part::Method(method) => Self::in_method(machine, method),
            Part::Open | Part::Drop | Part::Scan(_) => Self::Audit,
        }
    }

    fn in_method(machine: &Machine, method: u8) -> Self {
        let (name, location) = describe(machine, method);
        Self::Constraints { name, location }
    }

    /// Names and types are part of what a proof means. Documentation is not.
    pub(crate) fn in_schema(machine: &Machine, keyed: &Schema) -> Vec<Self> {
        let source = machine.schema();
        let undocumented = |method: &MethodSchema| {
            let mut method = method.clone();
            method.doc.clear();
            method
        };
        let changed = (0..=u8::MAX)
            .zip(&source.methods)
            .filter_map(|(number, method)| {
                let (name, location) = describe(machine, number);
                match keyed.method_named(&name) {
                    None => Some(Self::Added { name, location }),
                    Some((place, _)) if place != number => Some(Self::Moved { name, location }),
                    Some((_, old)) => (undocumented(old) != undocumented(method))
                        .then_some(Self::Signature { name, location }),
                }
            });
        let names = keyed.methods.iter().map(|method| method.name.clone());
        let removed = names.filter(|name| source.method_named(name).is_none());
        let tables = (&source.tables, source.layout) != (&keyed.tables, keyed.layout);
        (removed.map(|name| Self::Removed { name }).chain(changed))
            .chain(tables.then_some(Self::Tables))
            .chain((source.params != keyed.params).then_some(Self::Parameters))
            .collect()
    }
}

pub(crate) fn describe(machine: &Machine, method: u8) -> (String, String) {
    let name = machine.schema().method(method).map(|m| m.name.clone());
    (
        name.unwrap_or_default(),
        machine.location(method).to_string(),
    )
}
