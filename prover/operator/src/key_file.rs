//! Files that hold one 32-byte secret, as a line of text: its kind, the format's version, the
//! secret in hexadecimal and a checksum.

use std::path::Path;

use sumac_kvstore::Disk;
use sumac_trace::SigningKey;
use zeroize::Zeroizing;

use crate::{Error, Result};

const VERSION: u32 = 1;
const SIGNING_KEY: &str = "sumac-signing-key";
/// Far above the length of the line, so that a wrong path is not read whole.
const MAX_FILE_BYTES: usize = 256;

/// Reads an operator's or a governor's key.
pub fn read_signing_key(disk: &Disk, path: &Path) -> Result<SigningKey> {
    Ok(SigningKey::from_seed(&*read(disk, path, SIGNING_KEY)?))
}

/// Writes an operator's or a governor's key, durably and for its owner's eyes only.
pub fn write_signing_key(disk: &Disk, path: &Path, key: &SigningKey) -> Result<()> {
    write(disk, path, SIGNING_KEY, &Zeroizing::new(key.to_seed()))
}

pub(crate) fn write(disk: &Disk, path: &Path, kind: &str, secret: &[u8; 32]) -> Result<()> {
    let (digits, sum) = (Zeroizing::new(hex::encode(secret)), checksum(secret));
    let line = Zeroizing::new(format!("{kind} {VERSION} {} {sum}\n", *digits));
    Ok(disk.write_atomic(path, line.as_bytes())?)
}

pub(crate) fn read(disk: &Disk, path: &Path, kind: &str) -> Result<Zeroizing<[u8; 32]>> {
    let mut bytes = Zeroizing::new([0; MAX_FILE_BYTES]);
    let length = disk.open_read(path)?.read_at(0, &mut *bytes)?;
    let mut words = str::from_utf8(&bytes[..length])
        .unwrap_or_default()
        .split_whitespace();
    if words.next() != Some(kind) {
        return Err(Error::Invalid(format!(
            "{path:?} is not a {kind} file; check the path"
        )));
    }
    let mut secret = Zeroizing::new([0; 32]);
    match (words.next().map(str::parse), words.next(), words.next()) {
        (Some(Ok(VERSION)), Some(digits), Some(sum))
            if hex::decode_to_slice(digits, &mut *secret).is_ok() && sum == checksum(&secret) =>
        {
            Ok(secret)
        }
        (Some(Ok(version)), ..) if version != VERSION => Err(Error::unknown_version(path, version)),
        _ => Err(Error::damaged(path, "its checksum is wrong")),
    }
}

fn checksum(secret: &[u8; 32]) -> String {
    format!("{:08x}", crc32fast::hash(secret))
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
