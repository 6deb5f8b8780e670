//! `history.kept`: that a service keeps history, from where, and how much of it.

use prost::Message;
use sumac_trace::ServiceId;

use crate::{Error, Folder, Result, checksummed};

/// How many requests a file holds. It is part of the folder's format.
pub(super) const PER_FILE: u64 = if cfg!(test) { 4 } else { 4096 };

#[derive(Clone, PartialEq, Message)]
pub(super) struct Retention {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) service: Vec<u8>,
    /// No request through this `seq` is kept.
    #[prost(uint64, tag = "2")]
    pub(super) after: u64,
    /// How many of the latest requests are kept at least, or 0 for all.
    #[prost(uint64, tag = "3")]
    pub(super) requests: u64,
}

/// The last end of a full file at or before `seq`.
pub(super) fn floor(seq: u64) -> u64 {
    seq - seq % PER_FILE
}

impl Retention {
    /// It must be `service`'s, if that is known.
    pub(super) fn read(folder: &Folder, service: Option<ServiceId>) -> Result<Option<Self>> {
        let path = folder.history_retention();
        match checksummed::read::<Self>(&folder.disk, &path)? {
            Some(found) if service.is_some_and(|own| found.service != own.to_bytes()) => {
                Err(Error::damaged(&path, "it is another service's"))
            }
            found => Ok(found),
        }
    }

    pub(super) fn write(&self, folder: &Folder) -> Result<()> {
        let bytes = checksummed::encode(&self.encode_to_vec());
        Ok((folder.disk).write_atomic(&folder.history_retention(), &bytes)?)
    }

    /// The last `seq` that is too old to keep, once `durable` has run.
    pub(super) fn expired(&self, durable: u64) -> u64 {
        match self.requests {
            0 => 0,
            requests => floor(durable.saturating_sub(requests)),
        }
    }

    /// The last `seq` that is not kept, once `durable` has run.
    pub(super) fn start(&self, durable: u64) -> u64 {
        self.after.max(self.expired(durable))
    }

    /// The `seq` before the file that holds the request after `seq`. The first file may be short.
    pub(super) fn file_after(&self, seq: u64) -> u64 {
        floor(seq).max(self.after)
    }
}
