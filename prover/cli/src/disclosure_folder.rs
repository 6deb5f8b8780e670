//! Folders into which commands save disclosures.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context as _, Result};
use sumac_client::{Disclosure, DisclosureFile};

/// Makes the folder for its owner alone, unless it exists.
pub(crate) fn create(folder: &Path) -> Result<()> {
    (DirBuilder::new().recursive(true).mode(0o700).create(folder))
        .with_context(|| format!("cannot create {}", folder.display()))
}

/// A file that an earlier run saved is left as it is.
pub(crate) fn save(path: &Path, disclosure: &Disclosure) -> Result<()> {
    if DisclosureFile::read(path).is_ok_and(|saved| saved == *disclosure) {
        return Ok(());
    }
    Ok(DisclosureFile::create(path)?.write(disclosure)?)
}

/// A name that tells it from those of other services too.
pub(crate) fn file_name(disclosure: &Disclosure) -> String {
    let (service, seq) = (disclosure.receipt().service(), disclosure.receipt().seq());
    format!("{:.16}-{seq}.disclosure", service.to_string())
}
