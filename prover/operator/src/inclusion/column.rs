//! A file with one row for each leaf of a tree: where the leaf's entry lies in the trace, and its
//! peak. Each row has a checksum, which ties it to its service, its file and its place.

use std::io::Read;
use std::path::Path;

use sumac_kvstore::DiskFile;
use sumac_trace::{Hash, ServiceId};

use crate::{Error, Result};

/// Holds the format's version. Rows of another fail their checksums, and are made again.
const LABEL: &[u8] = b"sumac/v1/index-row\0";
const BODY_BYTES: usize = 8 + 32;
const ROW_BYTES: usize = BODY_BYTES + 4;

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) offset: u64,
    pub(super) peak: Hash,
}

#[derive(Clone)]
pub(super) struct Column {
    pub(super) file: DiskFile,
    seed: crc32fast::Hasher,
}

impl Column {
    pub(super) fn new(file: DiskFile, service: ServiceId) -> Self {
        let name = file.path().file_name().unwrap_or_default();
        let mut seed = crc32fast::Hasher::new();
        seed.update(&[LABEL, &service.to_bytes(), name.as_encoded_bytes()].concat());
        Self { file, seed }
    }

    pub(super) fn path(&self) -> &Path {
        self.file.path()
    }

    fn encode(&self, index: u64, row: Row) -> [u8; ROW_BYTES] {
        let (mut bytes, mut sum) = ([0; ROW_BYTES], self.seed.clone());
        bytes[..8].copy_from_slice(&row.offset.to_be_bytes());
        bytes[8..BODY_BYTES].copy_from_slice(&row.peak.to_bytes());
        sum.update(&index.to_be_bytes());
        sum.update(&bytes[..BODY_BYTES]);
        bytes[BODY_BYTES..].copy_from_slice(&sum.finalize().to_be_bytes());
        bytes
    }

    fn decode(&self, index: u64, bytes: &[u8; ROW_BYTES]) -> Option<Row> {
        let (offset, rest) = bytes.split_first_chunk()?;
        let row = Row {
            offset: u64::from_be_bytes(*offset),
            peak: Hash::from_bytes(*rest.first_chunk()?),
        };
        (self.encode(index, row) == *bytes).then_some(row)
    }

    pub(super) fn get(&self, index: u64) -> Result<Row> {
        let mut bytes = [0; ROW_BYTES];
        self.file.read_at(index * ROW_BYTES as u64, &mut bytes)?;
        self.decode(index, &bytes).ok_or_else(|| self.wrong(index))
    }

    pub(super) fn wrong(&self, index: u64) -> Error {
        Error::damaged(self.path(), format!("row {index} is wrong or missing"))
    }

    /// Writes `rows`, of which the first has this index. It does not sync.
    pub(super) fn put(&self, index: u64, rows: &[Row]) -> Result<()> {
        let rows = (index..).zip(rows);
        let bytes: Vec<_> = rows.map(|(index, row)| self.encode(index, *row)).collect();
        Ok((self.file).write_at(index * ROW_BYTES as u64, bytes.as_flattened())?)
    }

    pub(super) fn truncate(&self, rows: u64) -> Result<()> {
        Ok(self.file.truncate(rows * ROW_BYTES as u64)?)
    }

    /// How many rows come before the first that is wrong. It gives up once `is_stopped`.
    pub(super) fn whole_rows(&self, is_stopped: impl Fn() -> bool) -> Result<u64> {
        let (mut input, mut bytes) = (self.file.reader(0), [0; ROW_BYTES]);
        let rows = self.file.size()? / ROW_BYTES as u64;
        for index in 0..rows {
            if index % (1 << 16) == 0 && is_stopped() {
                return Err(Error::Stopped);
            }
            input.read_exact(&mut bytes)?;
            if self.decode(index, &bytes).is_none() {
                return Ok(index);
            }
        }
        Ok(rows)
    }
}
