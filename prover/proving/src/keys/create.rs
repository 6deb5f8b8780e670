//! Making a folder of keys, which appears whole or not at all.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use parking_lot::Mutex;
use rayon::prelude::*;
use sumac_circuits::internal::Machine;
use sumac_groth16::{ProvingKey, R1cs};
use sumac_primitives::groth16::CircuitId;
use sumac_trace::internal::groth16::{Circuit, VerifyingKey};
use sumac_trace::{Hash, KeyOrigin, Release};
use tempfile::TempDir;

use super::manifest::{self, Manifest};
use super::{DRAFT_PREFIX, Keys, KeysError, key_file, sha256};
use crate::circuits::{self, Circuits};

/// Building a circuit takes one thread and much memory, and making its key takes all threads. A
/// few circuits at once fill the gaps.
const MAX_AT_ONCE: usize = 4;

/// How far a job over all circuits has got.
#[derive(Clone, Debug)]
pub struct Progress {
    /// The circuit that was just finished.
    pub circuit: String,
    /// How many are finished.
    pub done: usize,
    /// How many there are.
    pub total: usize,
}

/// A folder beside its final place. Dropping it removes it.
pub(crate) struct Draft {
    scratch: TempDir,
    parent: PathBuf,
    target: PathBuf,
}

/// A circuit whose key is in a draft, and the hash of that file.
pub(crate) type Written = (Circuit, Hash);

impl Draft {
    /// Fails before any work is done if the folder is taken.
    pub(crate) fn new(folder: &Path) -> Result<Self, KeysError> {
        match fs::read_dir(folder).map(|mut entries| entries.next()) {
            Ok(Some(_)) => return Err(KeysError::Exists(folder.to_owned())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(KeysError::io("use", folder)(error));
            }
            _ => {}
        }
        let begin = || {
            let target = std::path::absolute(folder)?;
            let parent = target.parent().unwrap_or(&target).to_owned();
            fs::create_dir_all(&parent)?;
            let scratch = TempDir::with_prefix_in(DRAFT_PREFIX, &parent)?;
            Ok(Self {
                scratch,
                parent,
                target,
            })
        };
        begin().map_err(KeysError::io("create", folder))
    }

    /// Writes the key that `make` gives for each circuit. It stops at the first error.
    pub(crate) fn fill(
        &self,
        circuits: &Circuits,
        make: impl Fn(CircuitId, &R1cs) -> Result<ProvingKey, KeysError> + Sync,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Vec<Written>, KeysError> {
        let mut ids = circuits.ids().to_vec();
        ids.sort_by_key(|id| Reverse(id.size()));
        let total = ids.len();
        let (waiting, done) = (
            Mutex::new(ids.into_iter()),
            Mutex::new((Vec::new(), progress)),
        );
        let next = || waiting.lock().next();
        let work = || {
            while let Some(id) = next() {
                let written = self.add(circuits, id, &make);
                let written = written.inspect_err(|_| waiting.lock().by_ref().for_each(drop))?;
                let (all, progress) = &mut *done.lock();
                all.push(written);
                let (circuit, done) = (id.name(circuits.machine.schema()), all.len());
                progress(Progress {
                    circuit,
                    done,
                    total,
                });
            }
            Ok::<_, KeysError>(())
        };
        let lanes = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            let lanes: Vec<_> = (0..lanes.min(MAX_AT_ONCE))
                .map(|_| scope.spawn(work))
                .collect();
            let mut ends = lanes.into_iter().map(|lane| lane.join());
            ends.try_for_each(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        Ok(std::mem::take(&mut done.lock().0))
    }

    fn add(
        &self,
        circuits: &Circuits,
        id: CircuitId,
        make: impl Fn(CircuitId, &R1cs) -> Result<ProvingKey, KeysError>,
    ) -> Result<Written, KeysError> {
        let r1cs = circuits::build(&circuits.machine, id)?;
        let proving = make(id, &r1cs)?;
        let bytes = proving.to_bytes();
        self.write(&key_file(id, circuits.machine.schema()), &bytes)?;
        let circuit = Circuit {
            id,
            r1cs: circuits::hash(&r1cs),
            key: VerifyingKey::new(proving.verifying_key().clone())?,
        };
        Ok((circuit, sha256(&bytes)))
    }

    /// Describes the keys that were written, and moves the folder into place.
    pub(crate) fn publish(
        self,
        circuits: &Circuits,
        origin: KeyOrigin,
        written: Vec<Written>,
    ) -> Result<Keys, KeysError> {
        let machine = circuits.machine.clone();
        let key_files = written.iter().map(|(c, hash)| (c.id, *hash)).collect();
        let keyed = written.into_iter().map(|(circuit, _)| circuit).collect();
        let manifest = Manifest {
            release: Release::new(machine.schema().clone(), machine.suite(), origin, keyed)?,
            key_files,
            probes: probe_hashes(&machine)?,
        };
        Ok(Keys {
            folder: self.finish(&manifest)?,
            manifest,
            machine,
            synthesizer: None,
        })
    }

    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<(), KeysError> {
        let written = File::create(self.scratch.path().join(name)).and_then(|mut file| {
            file.write_all(bytes)?;
            file.sync_all()
        });
        written.map_err(KeysError::io("write", &self.target.join(name)))
    }

    pub(super) fn finish(mut self, manifest: &Manifest) -> Result<PathBuf, KeysError> {
        self.write(Manifest::FILE, &manifest.to_json())?;
        let mut place = || {
            File::open(self.scratch.path())?.sync_all()?;
            // This replaces an empty folder, and fails on one that someone has filled meanwhile.
            fs::rename(self.scratch.path(), &self.target)?;
            self.scratch.disable_cleanup(true);
            File::open(&self.parent)?.sync_all()
        };
        place().map_err(KeysError::io("create", &self.target))?;
        Ok(self.target)
    }
}

pub(super) fn probe_hashes(machine: &Machine) -> Result<Vec<Hash>, KeysError> {
    let probes = manifest::probes(machine.schema()).into_par_iter();
    probes
        .map(|id| Ok(circuits::hash(&circuits::build(machine, id)?)))
        .collect()
}
