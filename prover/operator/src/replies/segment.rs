//! A file of consecutive replies: the length of the index, the index, and the replies, each part
//! with its own checksum. A restart reads only the index.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;
use sumac_kvstore::{Disk, DiskFile};

use super::reply::{Reply, fingerprint};
use crate::checksummed;
use crate::{Error, Result};

/// The most bytes of an index or a reply, far above what either can reach.
const MAX_PART_BYTES: u64 = 1 << 20;

#[derive(Message)]
struct Index {
    /// The `seq` before the first reply, so that a file under the wrong name is noticed.
    #[prost(uint64, tag = "1")]
    after: u64,
    #[prost(fixed64, repeated, tag = "2")]
    fingerprints: Vec<u64>,
    #[prost(uint32, repeated, tag = "3")]
    lengths: Vec<u32>,
}

pub(super) struct Segment {
    path: PathBuf,
    file: DiskFile,
    index: Index,
    replies_at: u64,
}

impl Segment {
    pub(super) fn write(
        disk: &Disk,
        path: &Path,
        after: u64,
        replies: &[Arc<Reply>],
    ) -> Result<()> {
        let parts: Vec<_> = replies
            .iter()
            .map(|reply| checksummed::encode(&reply.encode_to_vec()))
            .collect();
        let index = Index {
            after,
            fingerprints: replies.iter().map(|reply| fingerprint(&reply.id)).collect(),
            lengths: parts.iter().map(|bytes| bytes.len() as u32).collect(),
        };
        let index = checksummed::encode(&index.encode_to_vec());
        let bytes = [
            &(index.len() as u32).to_be_bytes(),
            &index[..],
            &parts.concat(),
        ]
        .concat();
        Ok(disk.write_atomic(path, &bytes)?)
    }

    pub(super) fn open(disk: &Disk, path: PathBuf, after: u64) -> Result<Self> {
        let file = disk.open_read(&path)?;
        let mut length = [0; 4];
        file.read_at(0, &mut length)?;
        let length = u32::from_be_bytes(length).into();
        let index: Index = read_part(&file, &path, 4, length)?;
        if index.after != after || index.lengths.len() != index.fingerprints.len() {
            return Err(Error::damaged(
                &path,
                "it holds other replies than its name says",
            ));
        }
        Ok(Self {
            path,
            file,
            index,
            replies_at: 4 + length,
        })
    }

    pub(super) fn fingerprints(&self) -> &[u64] {
        &self.index.fingerprints
    }

    pub(super) fn reply(&self, seq: u64) -> Result<Reply> {
        let place = (seq - self.index.after - 1) as usize;
        let Some((before, [length, ..])) = self.index.lengths.split_at_checked(place) else {
            return Err(Error::damaged(&self.path, format!("it lacks reply {seq}")));
        };
        let offset = self.replies_at + before.iter().copied().map(u64::from).sum::<u64>();
        read_part(&self.file, &self.path, offset, (*length).into())
    }

    pub(super) fn replies(&self) -> Result<Vec<Reply>> {
        let mut offset = self.replies_at;
        let read = |length: &u32| {
            let reply = read_part(&self.file, &self.path, offset, (*length).into());
            offset += u64::from(*length);
            reply
        };
        self.index.lengths.iter().map(read).collect()
    }
}

fn read_part<M: Message + Default>(
    file: &DiskFile,
    path: &Path,
    offset: u64,
    length: u64,
) -> Result<M> {
    let mut bytes = vec![0; length.min(MAX_PART_BYTES) as usize];
    let read = file.read_at(offset, &mut bytes)?;
    M::decode(checksummed::decode(path, &bytes[..read])?)
        .map_err(|error| Error::damaged(path, error))
}
