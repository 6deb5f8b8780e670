//! `trace.pending`: the trace's last append.
//!
//! An entry that a reader has seen must never change. So each append is first synced here, and a
//! restart makes it again. The trace then has no torn tail to guess about.

use std::io::{self, Read};

use prost::Message;
use sumac_kvstore::{DiskFile, if_found};
use sumac_trace::ServiceId;

use crate::{Error, Folder, Result, checksummed};

/// Bytes to add to the trace.
#[derive(Clone, Message)]
pub(super) struct Append {
    #[prost(uint64, tag = "1")]
    pub(super) offset: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) bytes: Vec<u8>,
    /// Empty in a file of the first release.
    #[prost(bytes = "vec", tag = "3")]
    service: Vec<u8>,
}

impl Append {
    pub(super) fn new(service: ServiceId, offset: u64, bytes: Vec<u8>) -> Self {
        let service = service.to_bytes().into();
        Self {
            offset,
            bytes,
            service,
        }
    }

    /// The last append that was announced. One that was torn is an error, and has not touched the
    /// trace.
    pub(super) fn announced(folder: &Folder, service: Option<ServiceId>) -> Result<Option<Self>> {
        let path = folder.pending_trace();
        let bytes = if_found(folder.disk.read(&path))?.unwrap_or_default();
        if bytes.is_empty() {
            return Ok(None);
        }
        let record = bytes
            .split_first_chunk()
            .and_then(|(length, rest)| rest.get(..u64::from_be_bytes(*length).try_into().ok()?))
            .ok_or_else(|| Error::damaged(&path, "it is cut short"))?;
        let append = Self::decode(checksummed::decode(&path, record)?);
        let append = append.map_err(|error| Error::damaged(&path, error))?;
        if service.is_some_and(|own| !own.to_bytes().starts_with(&append.service)) {
            return Err(Error::damaged(&path, "it is another service's"));
        }
        Ok(Some(append))
    }

    pub(super) fn to_record(&self) -> Vec<u8> {
        let record = checksummed::encode(&self.encode_to_vec());
        [&(record.len() as u64).to_be_bytes(), &record[..]].concat()
    }

    pub(super) fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes.len() as u64)
    }

    /// `trace` from byte `start` on, as it reads once this append is made.
    pub(super) fn over(&self, trace: &DiskFile, start: u64) -> impl Read {
        let mut appended = io::Cursor::new(&self.bytes);
        appended.set_position(start.saturating_sub(self.offset));
        let before = trace.reader(start).take(self.offset.saturating_sub(start));
        before
            .chain(appended)
            .chain(trace.reader(start.max(self.end())))
    }
}
