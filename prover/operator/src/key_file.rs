//! The files of signing keys.

use std::path::Path;

use sumac_kvstore::Disk;
use sumac_kvstore::secret_file::{SIGNING_KEY, read, write};
use sumac_trace::SigningKey;
use zeroize::Zeroizing;

use crate::Result;

/// Reads an operator's or a governor's key.
pub fn read_signing_key(disk: &Disk, path: &Path) -> Result<SigningKey> {
    Ok(SigningKey::from_seed(&*read(disk, path, SIGNING_KEY)?))
}

/// Writes an operator's or a governor's key, durably and for its owner's eyes only.
pub fn write_signing_key(disk: &Disk, path: &Path, key: &SigningKey) -> Result<()> {
    Ok(write(
        disk,
        path,
        SIGNING_KEY,
        &Zeroizing::new(key.to_seed()),
    )?)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_key_file_is_private_and_any_change_to_it_is_refused_without_quoting_it() {
        let (folder, disk) = (tempfile::tempdir().unwrap(), Disk::real());
        let (path, key) = (
            folder.path().join("key"),
            SigningKey::from_seed(&[0x77; 32]),
        );
        write_signing_key(&disk, &path, &key).unwrap();
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o600
        );
        assert_eq!(
            read_signing_key(&disk, &path).unwrap().public_key(),
            key.public_key()
        );

        let whole = fs::read(&path).unwrap();
        for index in 0..whole.len() - 1 {
            let mut bytes = whole.clone();
            bytes[index] ^= 1;
            fs::write(&path, bytes).unwrap();
            let error = read_signing_key(&disk, &path).unwrap_err().to_string();
            assert!(!error.contains("777777"), "{error}");
        }
    }
}
