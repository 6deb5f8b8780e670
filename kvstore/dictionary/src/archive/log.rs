//! Every block, in one file that only grows. The store says where each lies.

use std::path::Path;

use sumac_dictionary::{Base, Block, Delta, Free, MAX_BUCKETS, Point, SignedHeader};
use sumac_kvstore::{Disk, DiskFile, Error, Result};
use sumac_trace::Violation;
use sumac_trace::internal::wire::{Reader, Wire, Writer, decode, encode, fields};

const MAGIC: &[u8; 8] = b"SUMACBLK";
const VERSION: u32 = 1;
const START: u64 = 12;

/// Some bytes of the log.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    offset: u64,
    length: u32,
    checksum: u32,
}
fields!(Extent: offset, length, checksum);

/// A block's header, and where the rest lies.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) head: SignedHeader,
    pub(super) block: Extent,
    pub(super) delta: Extent,
    pub(super) after: Extent,
}
fields!(Place: head, block, delta, after);

/// What a block leaves, as far as its delta does not say.
pub(super) struct After {
    pub(super) buckets: u32,
    pub(super) free: Free,
    /// The new commitment of each bucket of the delta that is still there.
    pub(super) changed: Vec<Point>,
}

impl After {
    pub(super) fn of(base: &Base, delta: &Delta) -> Self {
        let commitment = |bucket| base.commitments.0.get(bucket as usize).copied();
        Self {
            buckets: base.commitments.0.len() as u32,
            free: base.free.clone(),
            changed: delta.buckets().map_while(commitment).collect(),
        }
    }
}

impl Wire for After {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.buckets).put(&self.free).list(&self.changed)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            buckets: input.get()?,
            free: input.get()?,
            changed: input.list(MAX_BUCKETS)?,
        })
    }
}

pub(super) struct Log(DiskFile);

impl Log {
    pub(super) fn create(disk: &Disk, path: &Path) -> Result<()> {
        Ok(disk.write_atomic(path, &[&MAGIC[..], &VERSION.to_be_bytes()].concat())?)
    }

    pub(super) fn of(file: DiskFile) -> Result<Self> {
        let (mut start, path) = ([0; START as usize], file.path().to_owned());
        file.read_at(0, &mut start)?;
        let version = start
            .strip_prefix(MAGIC)
            .and_then(|rest| rest.try_into().ok());
        match version.map(u32::from_be_bytes) {
            Some(VERSION) => Ok(Self(file)),
            Some(version @ 2..) => Err(Error::UnknownVersion { path, version }),
            _ => Err(Error::damaged(&path, "its header is cut short or changed")),
        }
    }

    /// Cuts off whatever follows the `last` block. Nobody has seen that.
    pub(super) fn end_with(&self, last: &Place) -> Result<()> {
        self.bytes(last.after)?;
        Ok(self.0.truncate(end(Some(last)))?)
    }

    /// Writes a block after the `last` one, durably.
    pub(super) fn append(
        &self,
        last: Option<&Place>,
        block: &Block,
        delta: &Delta,
        after: &After,
    ) -> Result<Place> {
        let mut offset = end(last);
        let mut put = |bytes: Vec<u8>| {
            self.0.write_at(offset, &bytes)?;
            let extent = Extent {
                offset,
                length: bytes.len() as u32,
                checksum: crc32fast::hash(&bytes),
            };
            offset += u64::from(extent.length);
            Ok::<_, Error>(extent)
        };
        let place = Place {
            head: block.head,
            block: put(block.to_bytes())?,
            delta: put(delta.to_bytes())?,
            after: put(encode(after))?,
        };
        self.0.sync()?;
        Ok(place)
    }

    pub(super) fn bytes(&self, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; extent.length as usize];
        let count = self.0.read_at(extent.offset, &mut bytes)?;
        if count < bytes.len() || crc32fast::hash(&bytes) != extent.checksum {
            let detail = format!("the data at byte {} is missing or changed", extent.offset);
            return Err(Error::damaged(self.0.path(), detail));
        }
        Ok(bytes)
    }

    pub(super) fn get<T: Wire>(&self, extent: Extent) -> Result<T> {
        decode(&self.bytes(extent)?, "block")
            .map_err(|why| Error::damaged(self.0.path(), why.detail()))
    }
}

fn end(last: Option<&Place>) -> u64 {
    last.map_or(START, |it| it.after.offset + u64::from(it.after.length))
}
