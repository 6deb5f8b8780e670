//! Checking a service's copy of a release's proving keys.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};
use sumac_kvstore::{Disk, if_found};
use sumac_proving::{KeysError, Manifest};
use sumac_trace::Hash;

use crate::{Error, Result};

/// What is wrong with each file of the keys in `folder`, whose name starts their release's hash.
pub(crate) fn check(disk: &Disk, folder: &Path) -> Vec<Error> {
    let path = folder.join(Manifest::FILE);
    let is_named =
        |manifest: &Manifest| folder.ends_with(format!("{:.16}", manifest.release().hash()));
    let detail = match Manifest::read(folder) {
        Ok(manifest) if is_named(&manifest) => return check_files(disk, folder, &manifest),
        Ok(_) => "it is another release's".to_owned(),
        Err(KeysError::NoKeys(_)) => "it is missing".to_owned(),
        Err(KeysError::Damaged { cause, .. }) => cause,
        Err(KeysError::UnknownVersion { version, .. }) => format!("it claims version {version}"),
        Err(error) => error.to_string(),
    };
    vec![Error::damaged(&path, detail)]
}

/// Gives a copy from the first release the checksum of its manifest, if that is the `proven` one.
pub(crate) fn add_checksum(disk: &Disk, folder: &Path, proven: &Manifest) -> Result<()> {
    let path = folder.join(Manifest::CHECKSUM_FILE);
    if !path.exists()
        && if_found(disk.read(&folder.join(Manifest::FILE)))? == Some(proven.to_json())
    {
        disk.write_atomic(&path, &proven.checksum())?;
    }
    Ok(())
}

fn check_files(disk: &Disk, folder: &Path, manifest: &Manifest) -> Vec<Error> {
    let check = |(name, hash): (String, Hash)| {
        let (path, mut hasher) = (folder.join(name), Sha256::new());
        let read = disk
            .open_read(&path)
            .and_then(|file| io::copy(&mut file.reader(0), &mut hasher));
        let detail = match if_found(read) {
            Ok(Some(_)) if hasher.finalize()[..] == hash.to_bytes() => return None,
            Ok(Some(_)) => format!(
                "its hash is not the one in {:?}",
                folder.join(Manifest::FILE)
            ),
            Ok(None) => "it is missing".to_owned(),
            Err(error) => error.to_string(),
        };
        Some(Error::damaged(&path, detail))
    };
    manifest.key_files().filter_map(check).collect()
}
