//! The file through which the operator's commands find a running service.
//!
//! The service holds a lock on it. A file that a crash has left is therefore known to be stale, and
//! nobody calls whatever has taken over its port.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, Read, Write};
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rand::Rng;
use rand::rngs::OsRng;
use serde::{Deserialize, Serialize};

use crate::{Error, Folder, Result};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
pub(crate) struct ControlEndpoint {
    version: u32,
    pub(crate) address: SocketAddr,
    /// Whoever can read the folder is the operator.
    pub(crate) credential: String,
}

/// The file, for as long as the service runs.
pub(crate) struct Announcement {
    path: PathBuf,
    _locked: File,
}

impl ControlEndpoint {
    pub(crate) fn new(address: SocketAddr) -> Self {
        Self {
            version: VERSION,
            address,
            credential: hex::encode(OsRng.r#gen::<[u8; 32]>()),
        }
    }

    pub(crate) fn announce(&self, folder: &Folder) -> Result<Announcement> {
        let path = folder.endpoint();
        let draft = path.with_extension("new");
        let write = || {
            let mut file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&draft)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.lock()?;
            fs::rename(&draft, &path)?;
            Ok(file)
        };
        Ok(Announcement {
            _locked: write().map_err(|error| named(&path, error))?,
            path,
        })
    }

    /// The endpoint of the service in `folder`, if that is running.
    pub(crate) fn find(folder: &Folder) -> Result<Option<Self>> {
        let path = folder.endpoint();
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.map_err(|error| named(&path, error))?,
        };
        match file.try_lock_shared() {
            Ok(()) => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(named(&path, error)),
        }
        match serde_json::from_reader(BufReader::new(file.take(MAX_FILE_BYTES))) {
            Ok(
                endpoint @ Self {
                    version: VERSION, ..
                },
            ) => Ok(Some(endpoint)),
            Ok(Self { version, .. }) => Err(Error::unknown_version(&path, version)),
            Err(_) => Err(Error::Invalid(format!(
                "{path:?} cannot be read; restart the service"
            ))),
        }
    }
}

fn named(path: &Path, error: io::Error) -> Error {
    io::Error::new(error.kind(), format!("{path:?}: {error}")).into()
}

impl Drop for Announcement {
    fn drop(&mut self) {
        // One that stays is unlocked, and so ignored.
        _ = fs::remove_file(&self.path);
    }
}
