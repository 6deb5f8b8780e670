//! What the store's files share: a header, and frames under a chained checksum.
//!
//! Integers are little-endian. The checksums are CRC-32: they find accidents, not tampering.

use std::path::Path;

use crate::disk::DiskFile;
use crate::entry::{Position, Progress};
use crate::error::{Error, Result};

const VERSION: u32 = 1;
/// Magic, version, store id, mark, checksum.
pub(crate) const HEADER_BYTES: usize = 8 + 4 + 16 + 44 + 4;
/// Length, checksum.
pub(crate) const FRAME_OVERHEAD: usize = 8;
/// Above the longest entry that the committer lets through.
const MAX_FRAME_BYTES: usize = 32 << 20;
/// Above any count in a header, and low enough that adding to one cannot overflow.
const MAX_COUNT: u64 = 1 << 60;

/// Random, so that the files of two stores are never mixed up.
pub(crate) type StoreId = [u8; 16];

/// The first bytes of each kind of file.
pub(crate) mod magic {
    pub(crate) const HEAD: &[u8; 8] = b"SUMACHED";
    pub(crate) const JOURNAL: &[u8; 8] = b"SUMACJNL";
    pub(crate) const SNAPSHOT: &[u8; 8] = b"SUMACSNP";
    pub(crate) const CHECKPOINT: &[u8; 8] = b"SUMACCKP";
    pub(crate) const CLEAN_MARKER: &[u8; 8] = b"SUMACSEL";
    pub(crate) const MIRROR: &[u8; 8] = b"SUMACMIR";
}

/// A point between two entries of one store's journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) store: StoreId,
    pub(crate) progress: Progress,
    /// Where the next entry goes in its epoch's file; 0 if that file is yet to be started.
    pub(crate) offset: u64,
    /// The checksum of the last entry, which depends on all before it.
    pub(crate) chain: u32,
}

impl Mark {
    /// The start of a new store.
    pub(crate) fn origin() -> Self {
        Self {
            store: rand::random(),
            progress: Progress::default(),
            offset: 0,
            chain: 0,
        }
    }

    /// The epoch of the next entry. Epoch `n` ends with cut `n`.
    pub(crate) fn epoch(&self) -> u64 {
        self.progress.cuts + 1
    }

    pub(crate) fn header(&self, magic: &[u8; 8]) -> Vec<u8> {
        let Progress {
            position,
            seq,
            cuts,
            cut_seq,
        } = self.progress;
        let mut bytes = [&magic[..], &VERSION.to_le_bytes(), &self.store].concat();
        for count in [position.0, seq, cuts, cut_seq, self.offset] {
            bytes.extend(count.to_le_bytes());
        }
        bytes.extend(self.chain.to_le_bytes());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub(crate) fn read(file: &DiskFile, offset: u64, magic: &[u8; 8]) -> Result<Self> {
        let mut bytes = [0; HEADER_BYTES];
        let count = file.read_at(offset, &mut bytes)?;
        Self::parse(&bytes[..count], magic, file.path())
    }

    fn parse(bytes: &[u8], magic: &[u8; 8], path: &Path) -> Result<Self> {
        let damaged = || Error::damaged(path, "its header is cut short or changed");
        let mut input = Input(bytes);
        if input.array().as_ref() != Some(magic) {
            return Err(damaged());
        }
        let version = input.u32().ok_or_else(damaged)?;
        // Zero is no version: it is what a torn write leaves.
        if version > VERSION {
            let path = path.to_owned();
            return Err(Error::UnknownVersion { path, version });
        }
        let mark = Self::decode(&mut input).filter(|mark| mark.header(magic) == bytes);
        mark.ok_or_else(damaged)
    }

    fn decode(input: &mut Input<'_>) -> Option<Self> {
        let store = input.array()?;
        let mut count = || input.u64().filter(|&count| count < MAX_COUNT);
        let progress = Progress {
            position: Position(count()?),
            seq: count()?,
            cuts: count()?,
            cut_seq: count()?,
        };
        Some(Self {
            store,
            progress,
            offset: count()?,
            chain: input.u32()?,
        })
    }
}

/// The checksum of `body`, when it follows something whose checksum was `chain`.
pub(crate) fn checksum(chain: u32, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&chain.to_le_bytes());
    hasher.update(&(body.len() as u64).to_le_bytes());
    hasher.update(body);
    hasher.finalize()
}

/// Appends a frame with the body that `fill` appends, and returns its checksum.
pub fn put_frame(out: &mut Vec<u8>, chain: u32, fill: impl FnOnce(&mut Vec<u8>)) -> u32 {
    let start = out.len();
    out.extend([0; FRAME_OVERHEAD]);
    fill(out);
    let (prefix, body) = out[start..].split_at_mut(FRAME_OVERHEAD);
    let sum = checksum(chain, body);
    prefix[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
    prefix[4..].copy_from_slice(&sum.to_le_bytes());
    sum
}

/// A frame that was read and found whole.
pub struct Frame {
    /// What it holds.
    pub body: Vec<u8>,
    /// What the next one is chained to.
    pub checksum: u32,
    /// Where the next one starts.
    pub end: u64,
}

impl Frame {
    /// Reads the frame at `offset`, which follows something whose checksum was `chain`.
    pub fn read(file: &DiskFile, offset: u64, chain: u32) -> Result<Self> {
        let damaged = |how| Error::damaged(file.path(), format!("the data at byte {offset} {how}"));
        let mut prefix = [0; FRAME_OVERHEAD];
        let count = file.read_at(offset, &mut prefix)?;
        let mut input = Input(&prefix[..count]);
        let (Some(length), Some(sum)) = (input.u32(), input.u32()) else {
            return Err(damaged("is missing"));
        };
        if length as usize > MAX_FRAME_BYTES {
            return Err(damaged("has an impossible length"));
        }
        let start = offset + FRAME_OVERHEAD as u64;
        let mut body = vec![0; length as usize];
        if file.read_at(start, &mut body)? < body.len() {
            return Err(damaged("is cut short"));
        }
        if checksum(chain, &body) != sum {
            return Err(damaged("fails its checksum"));
        }
        Ok(Self {
            body,
            checksum: sum,
            end: start + u64::from(length),
        })
    }
}

/// Appends a value, or that there is none. Its length is at most `MAX_VALUE_BYTES`.
pub(crate) fn put_value(out: &mut Vec<u8>, value: Option<&[u8]>) {
    let length = value.map_or(0, |value| value.len() as u16 + 1);
    out.extend(length.to_le_bytes());
    out.extend_from_slice(value.unwrap_or_default());
}

/// Bytes that are being decoded. Each method gives `None` if too few are left.
pub(crate) struct Input<'a>(pub(crate) &'a [u8]);

impl Input<'_> {
    pub(crate) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub(crate) fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(crate) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(crate) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(crate) fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Reads what [`put_value`] wrote.
    pub(crate) fn value(&mut self) -> Option<Option<Vec<u8>>> {
        match usize::from(self.u16()?).checked_sub(1) {
            None => Some(None),
            Some(length) if length > crate::MAX_VALUE_BYTES => None,
            Some(length) => Some(Some(self.0.split_off(..length)?.to_vec())),
        }
    }
}
