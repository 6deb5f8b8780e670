//! A program's circuits as the engine takes them.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use sumac_circuits::Program;
use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_groth16::{R1cs, write_wtns};
use sumac_primitives::Suite;
use sumac_primitives::groth16::CircuitId;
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

impl Circuits {
    /// The base-2 logarithm of the largest circuit, unless one is given.
    pub const DEFAULT_LOG_SIZE: u32 = 16;
    /// What that logarithm may be.
    pub(crate) const LOG_SIZES: RangeInclusive<u32> = 10..=22;

    /// A few sizes for each method and one mapper, each of at most 2^`max_log_size` constraints
    /// unless a single request takes more.
    pub fn of(program: &Program, suite: Suite, max_log_size: u32) -> Result<Self, KeysError> {
        if !Self::LOG_SIZES.contains(&max_log_size) {
            return Err(KeysError::LogSize(max_log_size, Self::LOG_SIZES));
        }
        let machine = Arc::new(Machine::new(program, suite)?);
        let ids = Synthesizer(&machine).circuits(max_log_size);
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
        let (r1cs, witness) = (
            build(&self.machine, id)?,
            Synthesizer(&self.machine).sample_witness(id)?,
        );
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
    let shape = Synthesizer(machine).shape(id)?;
    Ok(R1cs::new(shape.public_inputs, shape.wires, shape.matrices)?)
}

pub(crate) fn hash(r1cs: &R1cs) -> Hash {
    Hash::from_bytes(r1cs.hash())
}
