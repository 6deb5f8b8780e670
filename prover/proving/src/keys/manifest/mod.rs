//! `manifest.json`: all that a folder of keys says about itself.

mod groth16;
mod spartan;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use sumac_primitives::groth16::CircuitId;
use sumac_trace::{Hash, Release};

pub(super) use self::groth16::probes;
use super::{KeysError, key_file, sha256};

const MAX_BYTES: u64 = 16 << 20;
const MISMATCH: &str = "its contents do not match its hash";

/// What a folder of keys holds. Reading it needs no program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub(super) release: Release,
    /// The SHA-256 of each circuit's key file. Spartan has none.
    pub(super) key_files: BTreeMap<CircuitId, Hash>,
    /// The R1CS hash of each of [`probes`]. They show a changed method in a fraction of the time
    /// that the real circuits take to build. Spartan has none of these either.
    pub(super) probes: Vec<Hash>,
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
        let manifest = match version {
            groth16::VERSION => groth16::assemble(serde_json::from_slice(json).map_err(damaged)?),
            spartan::VERSION => spartan::assemble(serde_json::from_slice(json).map_err(damaged)?),
            _ => {
                let path = path.to_owned();
                return Err(KeysError::UnknownVersion { path, version });
            }
        };
        manifest.map_err(|cause| KeysError::damaged(path, cause))
    }

    /// Its file, as Sumac writes it.
    pub fn to_json(&self) -> Vec<u8> {
        let json = match self.release.spartan_circuits() {
            None => serde_json::to_vec_pretty(&groth16::store(self)),
            Some(_) => serde_json::to_vec_pretty(&spartan::store(&self.release)),
        };
        json.expect("a manifest holds only plain data")
    }
}
