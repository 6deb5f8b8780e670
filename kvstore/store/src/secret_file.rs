//! Files that hold one 32-byte secret, as a line of text: its kind, the format's version, the
//! secret in hexadecimal and a checksum.

use std::path::Path;

use zeroize::Zeroizing;

use crate::disk::Disk;
use crate::error::{Error, Result};

const VERSION: u32 = 1;
/// The kind of an Ed25519 seed.
pub const SIGNING_KEY: &str = "sumac-signing-key";
/// Far above the length of the line, so that a wrong path is not read whole.
const MAX_FILE_BYTES: usize = 256;

/// Writes a secret, durably and for its owner's eyes only.
pub fn write(disk: &Disk, path: &Path, kind: &str, secret: &[u8; 32]) -> Result<()> {
    let (digits, sum) = (Zeroizing::new(hex::encode(secret)), checksum(secret));
    let line = Zeroizing::new(format!("{kind} {VERSION} {} {sum}\n", *digits));
    Ok(disk.write_atomic(path, line.as_bytes())?)
}

/// Reads a secret, which must be of `kind`.
pub fn read(disk: &Disk, path: &Path, kind: &str) -> Result<Zeroizing<[u8; 32]>> {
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
        (Some(Ok(version)), ..) if version != VERSION => {
            let path = path.to_owned();
            Err(Error::UnknownVersion { path, version })
        }
        _ => Err(Error::damaged(path, "its checksum is wrong")),
    }
}

fn checksum(secret: &[u8; 32]) -> String {
    format!("{:08x}", crc32fast::hash(secret))
}
