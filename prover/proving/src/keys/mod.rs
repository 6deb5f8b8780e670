//! A folder of keys: a [`Manifest`], and under Groth16 a proving key for each circuit.

mod create;
mod error;
mod groth16;
mod manifest;
mod provers;
pub(crate) mod spartan;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, slice};

use sha2::{Digest, Sha256};
use sumac_circuits::Program;
use sumac_circuits::internal::Machine;
use sumac_circuits::internal::spartan::Synthesizer;
use sumac_primitives::Schema;
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::spartan::Circuits;
use sumac_trace::{Hash, Release};

pub(crate) use self::create::Draft;
pub use self::create::Progress;
pub use self::error::KeysError;
pub use self::manifest::Manifest;
pub(crate) use self::provers::Provers;
use crate::{Difference, Job, Proof, ProveError};

/// Starts the name of a folder of keys that is still being made, or whose maker was killed.
pub const DRAFT_PREFIX: &str = ".partial-keys-";

/// A folder of keys, with the program that they were made for. Nothing in it is secret.
pub struct Keys {
    folder: PathBuf,
    pub(crate) manifest: Manifest,
    machine: Arc<Machine>,
    /// Under Spartan, what computes a job's vectors.
    pub(crate) synthesizer: Option<Synthesizer>,
}

impl Keys {
    /// Opens keys that were made for this version of `program`. It reads no proving key, and
    /// builds each method's circuit for one request only.
    pub fn open(folder: &Path, program: &Program) -> Result<Self, KeysError> {
        Self::open_among(folder, slice::from_ref(program))
    }

    /// As [`Self::open`], for whichever of `programs` fits. Several may have one name.
    pub fn open_among(folder: &Path, programs: &[Program]) -> Result<Self, KeysError> {
        let manifest = Manifest::read(folder)?;
        let mut synthesizer = None;
        let machine = find_machine(&manifest.release, programs, |machine| {
            let Some(held) = manifest.release.spartan_circuits() else {
                return groth16::differences(machine, &manifest);
            };
            let built = synthesizer.insert(Synthesizer::new(machine)?).circuits();
            Ok(spartan::differences(machine, built, held))
        })?;
        let keys = Self {
            folder: folder.to_owned(),
            manifest,
            machine: Arc::new(machine),
            synthesizer,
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

    /// The circuits that have a key, by rising id. Spartan has none.
    pub fn circuits(&self) -> impl Iterator<Item = CircuitId> {
        self.manifest.key_files.keys().copied()
    }

    /// The name of each circuit that the release holds, or has a key for.
    pub fn circuit_names(&self) -> Vec<String> {
        let schema = self.release().schema();
        match self.release().spartan_circuits() {
            Some(_) => Circuits::parts(schema)
                .map(|part| part.name(schema))
                .collect(),
            None => self.circuits().map(|id| id.name(schema)).collect(),
        }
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

    /// The same for all copies of these keys, and for no others.
    pub(crate) fn fingerprint(&self) -> [u8; 32] {
        self.release().hash().to_bytes()
    }

    /// Refuses a job that no proof under these keys could answer.
    pub(crate) fn check_job(&self, job: &Job) -> Result<(), ProveError> {
        let checked = match job {
            Job::Groth16(job) => groth16::check_job(self, job),
            Job::Spartan(job) => spartan::check_job(self.release(), job),
        };
        checked.map_err(|cause| self.unprovable(job, cause))
    }

    pub(crate) fn verify(&self, job: &Job, proof: &Proof) -> bool {
        match (job, proof) {
            (Job::Groth16(job), Proof::Groth16(proof)) => groth16::verify(self, job, proof),
            (Job::Spartan(job), Proof::Spartan(proof)) => {
                spartan::verify(self.release(), &job.statement, proof)
            }
            _ => false,
        }
    }

    /// The name of a job's circuit.
    pub(crate) fn name_of(&self, job: &Job) -> String {
        match job {
            Job::Groth16(job) => job.circuit().name(self.release().schema()),
            Job::Spartan(job) => job.statement.part.name(self.release().schema()),
        }
    }

    pub(crate) fn unprovable(&self, job: &Job, cause: impl ToString) -> ProveError {
        ProveError::Unprovable {
            circuit: self.name_of(job),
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

/// Finds the program that has the release's name and schema, and for which `changed` lists
/// nothing. Otherwise the error tells how the nearest one differs.
pub(crate) fn find_machine(
    release: &Release,
    programs: &[Program],
    mut changed: impl FnMut(&Machine) -> Result<Vec<Difference>, KeysError>,
) -> Result<Machine, KeysError> {
    let mut misses = Vec::new();
    for program in programs.iter().filter(|p| p.name() == release.name()) {
        let machine = Machine::new(program, release.suite())?;
        let mut differences = Difference::in_schema(&machine, release.schema());
        if differences.is_empty() {
            differences = changed(&machine)?;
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

/// A release's schema is validated, so a method's name cannot lead out of the folder.
fn key_file(id: CircuitId, schema: &Schema) -> String {
    format!("{}.key", id.name(schema))
}

fn sha256(bytes: &[u8]) -> Hash {
    Hash::from_bytes(Sha256::digest(bytes).into())
}
