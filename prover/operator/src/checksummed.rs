//! The envelope of the operator's own files: a version byte, the contents, and a CRC-32 of both.

use std::path::Path;

use sumac_kvstore::{Disk, if_found};

use crate::{Error, Result};

const VERSION: u8 = 1;
/// How many bytes the envelope adds.
pub(crate) const OVERHEAD: usize = 5;

pub(crate) fn encode(contents: &[u8]) -> Vec<u8> {
    let mut bytes = [&[VERSION], contents].concat();
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes
}

/// The contents of `bytes`, which were read from `path`.
pub(crate) fn decode<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a [u8]> {
    let intact = |(body, sum): &(&[u8], &[u8; 4])| crc32fast::hash(body).to_be_bytes() == **sum;
    match bytes.split_last_chunk().filter(intact) {
        Some(([VERSION, contents @ ..], _)) => Ok(contents),
        Some(([version, ..], _)) => Err(Error::unknown_version(path, *version)),
        _ => Err(Error::damaged(path, "its checksum is wrong")),
    }
}

/// The message in such a file, unless there is none.
pub(crate) fn read<M: prost::Message + Default>(disk: &Disk, path: &Path) -> Result<Option<M>> {
    if_found(disk.read(path))?
        .map(|bytes| M::decode(decode(path, &bytes)?).map_err(|error| Error::damaged(path, error)))
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_changed_byte_and_every_truncation_is_noticed() {
        let (path, bytes) = (Path::new("file"), encode(b"contents"));
        assert_eq!(decode(path, &bytes).unwrap(), b"contents");
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            assert!(decode(path, &changed).is_err());
            assert!(decode(path, &bytes[..index]).is_err());
        }
    }

    #[test]
    fn a_later_version_is_named() {
        let bytes = [&[2][..], &crc32fast::hash(&[2]).to_be_bytes()].concat();
        let error = decode(Path::new("file"), &bytes).unwrap_err();
        assert!(error.to_string().contains("version 2"), "{error}");
    }
}
