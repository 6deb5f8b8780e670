//! A folder of keys: a [`Manifest`], and a proving key for each circuit.

mod create;
mod error;
mod manifest;
mod provers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, slice};

use rand::rngs::OsRng;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use sumac_circuits::Program;
use sumac_circuits::internal::Machine;
use sumac_groth16::{ProvingKey, R1cs};
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::{Schema, Suite};
use sumac_trace::internal::groth16::{Circuit, Proof};
use sumac_trace::{Hash, KeyOrigin, Release};

pub(crate) use self::create::Draft;
pub use self::create::Progress;
pub use self::error::KeysError;
pub use self::manifest::Manifest;
pub(crate) use self::provers::Provers;
use crate::Difference;
use crate::circuits::{self, Circuits};
use crate::{Job, ProveError};

/// Starts the name of a folder of keys that is still being made, or whose maker was killed.
pub const DRAFT_PREFIX: &str = ".partial-keys-";

/// A folder of keys, with the program that they were made for. Nothing in it is secret.
pub struct Keys {
    folder: PathBuf,
    pub(crate) manifest: Manifest,
    machine: Arc<Machine>,
}

impl Keys {
    /// Makes keys alone, and marks them so: whoever does this could forge proofs.
    pub fn setup(
        folder: &Path,
        program: &Program,
        suite: Suite,
        max_log_size: u32,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Self, KeysError> {
        let circuits = Circuits::of(program, suite, max_log_size)?;
        let draft = Draft::new(folder)?;
        let make = |_, r1cs: &R1cs| Ok(ProvingKey::setup(r1cs, &mut OsRng));
        let written = draft.fill(&circuits, make, progress)?;
        draft.publish(&circuits, KeyOrigin::OneParty, written)
    }

    /// Opens keys that were made for this version of `program`. It reads no proving key, and
    /// builds each method's circuit for one request only.
    pub fn open(folder: &Path, program: &Program) -> Result<Self, KeysError> {
        Self::open_among(folder, slice::from_ref(program))
    }

    /// As [`Self::open`], for whichever of `programs` fits. Several may have one name.
    pub fn open_among(folder: &Path, programs: &[Program]) -> Result<Self, KeysError> {
        let manifest = Manifest::read(folder)?;
        let machine = find_machine(&manifest.release, programs, |machine| {
            let hashes = probe_hashes(machine)?.into_iter().zip(&manifest.probes);
            let probes = manifest::probes(machine.schema()).into_iter().zip(hashes);
            let changed = probes.filter(|(_, (built, keyed))| built != *keyed);
            Ok(changed.map(|(id, _)| id).collect())
        })?;
        let keys = Self {
            folder: folder.to_owned(),
            manifest,
            machine: Arc::new(machine),
        };
        for path in keys.circuits().map(|id| keys.key_path(id)) {
            fs::metadata(&path).map_err(|error| KeysError::damaged(&path, error))?;
        }
        Ok(keys)
    }

    /// Copies the keys to a new folder, and checks each file on the way. The copy shares no file
    /// with the original, so it outlives whatever happens to that.
    pub fn copy_to(&self, folder: &Path) -> Result<(), KeysError> {
        let draft = Draft::new(folder)?;
        for id in self.circuits() {
            draft.write(&key_file(id, self.release().schema()), &self.read_key(id)?)?;
        }
        draft.write(Manifest::CHECKSUM_FILE, &self.manifest.checksum())?;
        draft.finish(&self.manifest).map(drop)
    }

    /// The manifest, which fits the program.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The program, ready to run.
    pub fn machine(&self) -> &Arc<Machine> {
        &self.machine
    }

    /// What a genesis or an upgrade says about these keys.
    pub fn release(&self) -> &Release {
        &self.manifest.release
    }

    /// The circuits, by rising id.
    pub fn circuits(&self) -> impl Iterator<Item = CircuitId> {
        self.manifest.key_files.keys().copied()
    }

    /// Builds a circuit and reads its key, and holds both against the manifest.
    pub fn load(&self, id: CircuitId) -> Result<(R1cs, ProvingKey), KeysError> {
        let pinned = self.circuit(id)?;
        // Checking the points took place once, when the key was made or imported.
        let key = ProvingKey::read_unchecked(&self.read_key(id)?);
        let key = key.map_err(|error| KeysError::damaged(&self.key_path(id), error))?;
        if key.verifying_key() != pinned.key.points() {
            let cause = "its verifying key is not the manifest's";
            return Err(KeysError::damaged(&self.key_path(id), cause));
        }
        let r1cs = circuits::build(&self.machine, id)?;
        if circuits::hash(&r1cs) != pinned.r1cs {
            return Err(KeysError::OtherVersion {
                program: self.release().name().to_owned(),
                differences: vec![Difference::in_circuit(&self.machine, id)],
            });
        }
        Ok((r1cs, key))
    }

    fn read_key(&self, id: CircuitId) -> Result<Vec<u8>, KeysError> {
        let path = self.key_path(id);
        let bytes = fs::read(&path).map_err(KeysError::io("read", &path))?;
        if self.manifest.key_files.get(&id) != Some(&sha256(&bytes)) {
            return Err(KeysError::damaged(&path, "its hash is not the manifest's"));
        }
        Ok(bytes)
    }

    fn key_path(&self, id: CircuitId) -> PathBuf {
        self.folder.join(key_file(id, self.release().schema()))
    }

    fn circuit(&self, id: CircuitId) -> Result<&Circuit, KeysError> {
        let unknown = || KeysError::NoCircuit(self.circuit_name(id));
        self.release().circuit(id).ok_or_else(unknown)
    }

    pub(crate) fn circuit_name(&self, id: CircuitId) -> String {
        id.name(self.release().schema())
    }

    /// The same for all copies of these keys, and for no others.
    pub(crate) fn fingerprint(&self) -> [u8; 32] {
        self.release().hash().to_bytes()
    }

    /// Refuses a job that no proof under these keys could answer.
    pub(crate) fn check_job(&self, job: &Job) -> Result<(), ProveError> {
        match self.circuit(job.circuit()) {
            Ok(circuit) if circuit.key.public_inputs() == job.public_inputs().len() => Ok(()),
            Ok(_) => Err(self.unprovable(job, "it has the wrong number of public inputs")),
            Err(error) => Err(self.unprovable(job, error)),
        }
    }

    pub(crate) fn verify(&self, job: &Job, proof: &Proof) -> bool {
        let circuit = self.release().circuit(job.circuit());
        circuit.is_some_and(|circuit| circuit.key.verify(proof, job.public_inputs()))
    }

    pub(crate) fn unprovable(&self, job: &Job, cause: impl ToString) -> ProveError {
        ProveError::Unprovable {
            circuit: self.circuit_name(job.circuit()),
            cause: cause.to_string(),
        }
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys")
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}

/// Finds the program that has the release's name and schema, and for which `changed` lists no
/// circuit. Otherwise the error tells how the nearest one differs.
pub(crate) fn find_machine(
    release: &Release,
    programs: &[Program],
    changed: impl Fn(&Machine) -> Result<Vec<CircuitId>, KeysError>,
) -> Result<Machine, KeysError> {
    let mut misses = Vec::new();
    for program in programs.iter().filter(|p| p.name() == release.name()) {
        let machine = Machine::new(program, release.suite())?;
        let mut differences = Difference::in_schema(&machine, release.schema());
        if differences.is_empty() {
            let circuits = changed(&machine)?.into_iter();
            differences.extend(circuits.map(|id| Difference::in_circuit(&machine, id)));
            differences.dedup();
        }
        if differences.is_empty() {
            return Ok(machine);
        }
        misses.push(differences);
    }
    let program = release.name().to_owned();
    Err(match misses.into_iter().min_by_key(Vec::len) {
        Some(differences) => KeysError::OtherVersion {
            program,
            differences,
        },
        None => KeysError::OtherProgram {
            wanted: program,
            held: programs
                .iter()
                .map(Program::name)
                .collect::<Vec<_>>()
                .join(", "),
        },
    })
}

fn probe_hashes(machine: &Machine) -> Result<Vec<Hash>, KeysError> {
    let probes = manifest::probes(machine.schema()).into_par_iter();
    probes
        .map(|id| Ok(circuits::hash(&circuits::build(machine, id)?)))
        .collect()
}

/// A release's schema is validated, so a method's name cannot lead out of the folder.
fn key_file(id: CircuitId, schema: &Schema) -> String {
    format!("{}.key", id.name(schema))
}

fn sha256(bytes: &[u8]) -> Hash {
    Hash::from_bytes(Sha256::digest(bytes).into())
}
