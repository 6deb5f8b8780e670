//! A file of consecutive replies: the length of the index, the index, and the replies, each part
//! with its own checksum.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;
use sumac_kvstore::{Disk, DiskFile};
use sumac_trace::ServiceId;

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
    /// Empty in a file of the first release.
    #[prost(bytes = "vec", tag = "4")]
    service: Vec<u8>,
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
        service: Option<ServiceId>,
        after: u64,
        replies: &[Arc<Reply>],
    ) -> Result<()> {
        let parts: Vec<_> = replies
            .iter()
            .map(|reply| checksummed::encode(&reply.encode_to_vec()))
            .collect();
        let index = Index {
            after,
            service: service.map_or(Vec::new(), |id| id.to_bytes().into()),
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

    /// It must be `service`'s, if that is known.
    pub(super) fn open(
        disk: &Disk,
        path: PathBuf,
        service: Option<ServiceId>,
        after: u64,
    ) -> Result<Self> {
        let file = disk.require(&path)?;
        let mut length = [0; 4];
        file.read_at(0, &mut length)?;
        let length = u32::from_be_bytes(length);
        let index: Index = read_part(&mut file.reader(4), &path, length)?;
        let count = index.fingerprints.len();
        let is_foreign = |own: ServiceId| !own.to_bytes().starts_with(&index.service);
        if index.after != after || count == 0 || index.lengths.len() != count {
            let detail = "it holds other replies than its name says";
            return Err(Error::damaged(&path, detail));
        } else if service.is_some_and(is_foreign) {
            return Err(Error::damaged(&path, "it is another service's"));
        }
        Ok(Self {
            path,
            file,
            index,
            replies_at: 4 + u64::from(length),
        })
    }

    /// The `seq` of its last reply.
    pub(super) fn last(&self) -> u64 {
        self.index.after + self.index.lengths.len() as u64
    }

    pub(super) fn fingerprints(&self) -> &[u64] {
        &self.index.fingerprints
    }

    pub(super) fn reply(&self, seq: u64) -> Result<Reply> {
        let reply = self.replies_after(seq - 1).next();
        reply.unwrap_or_else(|| Err(self.lacks(seq)))
    }

    /// Its replies that follow `seq`. One that is damaged does not hide the next.
    pub(super) fn replies_after(&self, seq: u64) -> impl Iterator<Item = Result<Reply>> {
        let skipped = seq.clamp(self.index.after, self.last()) - self.index.after;
        let (before, lengths) = self.index.lengths.split_at(skipped as usize);
        let offset = self.replies_at + before.iter().copied().map(u64::from).sum::<u64>();
        let mut input = self.file.reader(offset);
        (lengths.iter()).map(move |length| read_part(&mut input, &self.path, *length))
    }

    /// Checks the replies that follow `after`, which must reach `through`.
    pub(super) fn check(&self, after: u64, through: u64) -> Result<()> {
        if self.last() < through {
            return Err(self.lacks(self.last() + 1));
        }
        self.replies_after(after)
            .try_for_each(|reply| reply.map(drop))
    }

    fn lacks(&self, seq: u64) -> Error {
        Error::damaged(&self.path, format!("it lacks reply {seq}"))
    }
}

fn read_part<M: Message + Default>(input: &mut impl Read, path: &Path, length: u32) -> Result<M> {
    let mut bytes = Vec::new();
    let length = u64::from(length).min(MAX_PART_BYTES);
    input.take(length).read_to_end(&mut bytes)?;
    M::decode(checksummed::decode(path, &bytes)?).map_err(|error| Error::damaged(path, error))
}
