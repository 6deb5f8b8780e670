//! A program's circuits as the engine takes them, and how they differ from a release's.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use sumac_circuits::Program;
use sumac_circuits::internal::Machine;
use sumac_groth16::{R1cs, write_wtns};
use sumac_primitives::{CircuitId, MethodSchema, Schema, Suite};
use sumac_trace::Hash;

use crate::KeysError;

/// The circuits that a folder of keys has, or will have.
pub struct Circuits {
    pub(crate) machine: Arc<Machine>,
    ids: Vec<CircuitId>,
}

/// The size of one circuit.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Measure {
    /// As in its files' names.
    pub name: String,
    /// Its requests or records.
    pub slots: u16,
    /// Its R1CS constraints.
    pub constraints: usize,
    /// The base-2 logarithm of its FFT domain, which is the power that a ceremony needs.
    pub log_size: u32,
    /// The hash of its R1CS.
    pub r1cs: Hash,
}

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

impl Circuits {
    /// The base-2 logarithm of the largest circuit, unless one is given.
    pub const DEFAULT_LOG_SIZE: u32 = 16;
    /// What that logarithm may be.
    pub(crate) const LOG_SIZES: RangeInclusive<u32> = 10..=22;

    /// A few sizes for each method and one mapper, each of at most 2^`max_log_size` constraints
    /// unless a single request takes more.
    pub fn of(program: &Program, suite: Suite, max_log_size: u32) -> Result<Self, KeysError> {
        if !Self::LOG_SIZES.contains(&max_log_size) {
            return Err(KeysError::LogSize(max_log_size));
        }
        let machine = Arc::new(Machine::new(program, suite)?);
        let ids = machine.circuits(max_log_size);
        Ok(Self { machine, ids })
    }

    /// The program under its hash suite.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The circuits.
    pub fn ids(&self) -> &[CircuitId] {
        &self.ids
    }

    /// Writes `NAME.r1cs`, and `NAME.wtns` for a full batch of made-up requests or records.
    pub fn export(&self, id: CircuitId, folder: &Path) -> Result<Measure, KeysError> {
        let name = id.name(self.machine.schema());
        let (r1cs, witness) = (build(&self.machine, id)?, self.machine.sample_witness(id)?);
        fs::create_dir_all(folder).map_err(KeysError::io("create", folder))?;
        let path = |extension| folder.join(format!("{name}.{extension}"));
        write_file(&path("r1cs"), |file| r1cs.write_r1cs(file))?;
        write_file(&path("wtns"), |file| write_wtns(&witness, file))?;
        Ok(Measure {
            name,
            slots: id.size(),
            constraints: r1cs.constraints(),
            log_size: r1cs.domain_size().ilog2(),
            r1cs: hash(&r1cs),
        })
    }
}

pub(crate) fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), KeysError> {
    let written = File::create(path).and_then(|file| {
        let mut file = BufWriter::new(file);
        write(&mut file)?;
        file.flush()
    });
    written.map_err(KeysError::io("write", path))
}

pub(crate) fn build(machine: &Machine, id: CircuitId) -> Result<R1cs, KeysError> {
    let shape = machine.shape(id)?;
    Ok(R1cs::new(shape.public_inputs, shape.wires, shape.matrices)?)
}

pub(crate) fn hash(r1cs: &R1cs) -> Hash {
    Hash::from_bytes(r1cs.hash())
}

impl Difference {
    /// The part of the source that a circuit with another hash points to.
    pub(crate) fn in_circuit(machine: &Machine, id: CircuitId) -> Self {
        match id {
            CircuitId::Mapper { .. } => Self::Audit,
            CircuitId::Batch { method, .. } => {
                let (name, location) = describe(machine, method);
                Self::Constraints { name, location }
            }
        }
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
