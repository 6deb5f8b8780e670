//! The manifest of a Spartan release, which is all that its folder holds.

use std::collections::BTreeMap;
use std::error::Error;

use serde::{Deserialize, Serialize};
use sumac_primitives::{Backend, Suite};
use sumac_trace::{Hash, Release};

use super::{MISMATCH, Manifest};

/// The version that names its backend.
pub(super) const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stored {
    version: u64,
    backend: Backend,
    program: String,
    suite: Suite,
    /// The hash of the release, so that damage to any part of it is noticed.
    release: Hash,
    /// The release in hex, as a trace holds it: the schema and the circuits.
    contents: String,
}

impl Manifest {
    pub(crate) fn spartan(release: Release) -> Self {
        Self {
            release,
            key_files: BTreeMap::new(),
            probes: Vec::new(),
        }
    }
}

pub(super) fn assemble(stored: Stored) -> Result<Manifest, Box<dyn Error>> {
    let release = Release::from_bytes(&hex::decode(stored.contents)?)?;
    let fits = [stored.backend, release.backend()] == [Backend::Spartan; 2]
        && (release.hash(), release.suite()) == (stored.release, stored.suite)
        && release.name() == stored.program;
    fits.then(|| Manifest::spartan(release))
        .ok_or(MISMATCH.into())
}

pub(super) fn store(release: &Release) -> Stored {
    Stored {
        version: VERSION,
        backend: release.backend(),
        program: release.name().to_owned(),
        suite: release.suite(),
        release: release.hash(),
        contents: hex::encode(release.to_bytes()),
    }
}
