//! `manifest.json`: all that a folder of keys says about itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::{Schema, Suite};
use sumac_trace::internal::groth16::{Circuit, VerifyingKey};
use sumac_trace::{Hash, KeyOrigin, Release};

use super::{KeysError, key_file, sha256};

const VERSION: u64 = 1;
const MAX_BYTES: u64 = 16 << 20;

/// What a folder of keys holds. Reading it needs no program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub(super) release: Release,
    /// The SHA-256 of each circuit's key file.
    pub(super) key_files: BTreeMap<CircuitId, Hash>,
    /// The R1CS hash of each of [`probes`]. They show a changed method in a fraction of the time
    /// that the real circuits take to build.
    pub(super) probes: Vec<Hash>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u64,
    program: String,
    suite: Suite,
    origin: KeyOrigin,
    /// The hash of the release, so that damage to any part of it is noticed.
    release: Hash,
    circuits: Vec<StoredCircuit>,
    probes: Vec<Hash>,
    schema: Schema,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredCircuit {
    id: CircuitId,
    r1cs: Hash,
    key_file: Hash,
    verifying_key: String,
}

/// The circuit of one slot for each method, then the mapper of one.
pub(super) fn probes(schema: &Schema) -> Vec<CircuitId> {
    let methods = (0..=u8::MAX).take(schema.methods.len());
    let batches = methods.map(|method| CircuitId::Batch { method, size: 1 });
    batches.chain([CircuitId::Mapper { size: 1 }]).collect()
}

/// The manifest's line as `sha256sum` writes it.
fn checksum_line(json: &[u8]) -> Vec<u8> {
    format!("{}  {}\n", sha256(json), Manifest::FILE).into()
}

fn check_sum(json: &[u8], path: &Path, sum: &Path) -> Result<(), KeysError> {
    match fs::read(sum) {
        Ok(line) if line != checksum_line(json) => {
            let cause = format!("its hash is not the one in {}", sum.display());
            Err(KeysError::damaged(path, cause))
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(KeysError::io("read", sum)(error))
        }
        _ => Ok(()),
    }
}

impl Manifest {
    /// Its name in a folder of keys.
    pub const FILE: &str = "manifest.json";

    /// The name of the file that holds its SHA-256, in a copy that [`Keys::copy_to`] has made. The
    /// release's hash covers neither the probes nor the hashes of the key files.
    ///
    /// [`Keys::copy_to`]: super::Keys::copy_to
    pub const CHECKSUM_FILE: &str = "manifest.sha256";

    /// Reads the manifest of a folder of keys.
    pub fn read(folder: &Path) -> Result<Self, KeysError> {
        let path = folder.join(Self::FILE);
        let mut json = Vec::new();
        match File::open(&path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut json)) {
            Ok(_) => {
                let manifest = Self::parse(&json, &path)?;
                check_sum(&json, &path, &folder.join(Self::CHECKSUM_FILE))?;
                Ok(manifest)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(KeysError::NoKeys(folder.to_owned()))
            }
            Err(error) => Err(KeysError::io("read", &path)(error)),
        }
    }

    /// What a genesis or an upgrade says about these keys.
    pub fn release(&self) -> &Release {
        &self.release
    }

    /// What [`Self::CHECKSUM_FILE`] holds.
    pub fn checksum(&self) -> Vec<u8> {
        checksum_line(&self.to_json())
    }

    /// The name and the SHA-256 of each key file.
    pub fn key_files(&self) -> impl Iterator<Item = (String, Hash)> {
        let files = self.key_files.iter();
        files.map(|(id, hash)| (key_file(*id, self.release.schema()), *hash))
    }

    fn parse(json: &[u8], path: &Path) -> Result<Self, KeysError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let damaged = |error| KeysError::damaged(path, error);
        let Versioned { version } = serde_json::from_slice(json).map_err(damaged)?;
        if version != VERSION {
            let path = path.to_owned();
            return Err(KeysError::UnknownVersion { path, version });
        }
        let stored: Stored = serde_json::from_slice(json).map_err(damaged)?;
        Self::assemble(stored).map_err(|cause| KeysError::damaged(path, cause))
    }

    fn assemble(stored: Stored) -> Result<Self, Box<dyn std::error::Error>> {
        let (mut circuits, mut key_files) = (Vec::new(), BTreeMap::new());
        for circuit in stored.circuits {
            let key = VerifyingKey::from_bytes(&hex::decode(circuit.verifying_key)?)?;
            let (id, r1cs) = (circuit.id, circuit.r1cs);
            circuits.push(Circuit { id, r1cs, key });
            key_files.insert(id, circuit.key_file);
        }
        let release = Release::new(stored.schema, stored.suite, stored.origin, circuits)?;
        if release.hash() != stored.release || release.name() != stored.program {
            return Err("its contents do not match its hash".into());
        }
        if stored.probes.len() != probes(release.schema()).len() {
            return Err("it lacks a probe for some method".into());
        }
        Ok(Self {
            release,
            key_files,
            probes: stored.probes,
        })
    }

    /// Its file, as Sumac writes it.
    pub fn to_json(&self) -> Vec<u8> {
        let release = &self.release;
        let circuit = |circuit: &Circuit| StoredCircuit {
            id: circuit.id,
            r1cs: circuit.r1cs,
            key_file: self.key_files[&circuit.id],
            verifying_key: hex::encode(circuit.key.to_bytes()),
        };
        let stored = Stored {
            version: VERSION,
            program: release.name().to_owned(),
            suite: release.suite(),
            origin: release.key_origin(),
            release: release.hash(),
            circuits: release.circuits().iter().map(circuit).collect(),
            probes: self.probes.clone(),
            schema: release.schema().clone(),
        };
        serde_json::to_vec_pretty(&stored).expect("a manifest holds only plain data")
    }
}
