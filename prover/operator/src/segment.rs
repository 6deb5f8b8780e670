//! A file with one part for each of some consecutive requests: the length of the index, the index,
//! and the parts, each with its own checksum. Replies and history are kept in such files.

use std::io::Read;
use std::path::{Path, PathBuf};

use prost::Message;
use sumac_kvstore::{Disk, DiskFile, if_found};
use sumac_trace::ServiceId;

use crate::checksummed;
use crate::{Error, Result};

/// The most bytes of an index or a part, above what either can reach.
const MAX_PART_BYTES: u64 = 16 << 20;

#[derive(Message)]
struct Index {
    /// The `seq` before the first part, so that a file under the wrong name is noticed.
    #[prost(uint64, tag = "1")]
    after: u64,
    #[prost(fixed64, repeated, tag = "2")]
    fingerprints: Vec<u64>,
    #[prost(uint32, repeated, tag = "3")]
    lengths: Vec<u32>,
    /// Empty in a file of the first release.
    #[prost(bytes = "vec", tag = "4")]
    service: Vec<u8>,
    /// The part that each fingerprint belongs to. Empty if each part has just one.
    #[prost(uint32, repeated, tag = "5")]
    places: Vec<u32>,
}

/// What a segment holds for one request.
pub(crate) trait Part: Message + Default {
    /// Whether each has exactly one fingerprint, and not one or more.
    const HAS_ONE_FINGERPRINT: bool;

    /// What it is found by.
    fn fingerprints(&self) -> impl Iterator<Item = u64>;
}

/// The start of a hash. It narrows a search, and the whole hash settles it.
pub(crate) fn fingerprint(hash: &[u8]) -> u64 {
    hash.first_chunk()
        .map_or(0, |start| u64::from_be_bytes(*start))
}

/// The file in `folder` whose first part follows `after`. Names sort as positions do.
pub(crate) fn path(folder: &Path, after: u64) -> PathBuf {
    folder.join(format!("{:013}", after + 1))
}

/// The `seq` before the first part of each file in `folder`, in order.
pub(crate) fn list(disk: &Disk, folder: &Path) -> Result<Vec<u64>> {
    let names = if_found(disk.list(folder))?.unwrap_or_default();
    let after = |name: &String| name.parse::<u64>().ok()?.checked_sub(1);
    Ok(names.iter().filter_map(after).collect())
}

/// What `read` makes of the file at `path` or, if that is damaged, of the mirror's.
pub(crate) fn read_either<T>(
    disk: &Disk,
    path: &Path,
    read: impl FnMut(PathBuf) -> Result<T>,
) -> Result<T> {
    let mut reads = disk.copies(path).map(read);
    match reads.next().expect("a file is its own first copy") {
        Err(error) if !error.is_transient() => match reads.next() {
            Some(Err(second)) if second.is_transient() => Err(second),
            Some(Ok(found)) => Ok(found),
            _ => Err(error),
        },
        own => own,
    }
}

pub(crate) struct Segment<P> {
    path: PathBuf,
    file: DiskFile,
    index: Index,
    parts_at: u64,
    part: std::marker::PhantomData<P>,
}

impl<P: Part> Segment<P> {
    pub(crate) fn write(
        disk: &Disk,
        path: &Path,
        service: Option<ServiceId>,
        after: u64,
        parts: &[impl AsRef<P>],
    ) -> Result<()> {
        let mut index = Index {
            after,
            service: service.map_or(Vec::new(), |id| id.to_bytes().into()),
            ..Index::default()
        };
        let mut bodies = Vec::new();
        for (place, part) in (0..).zip(parts.iter().map(AsRef::as_ref)) {
            let body = checksummed::encode(&part.encode_to_vec());
            index.lengths.push(body.len() as u32);
            bodies.extend(body);
            index.fingerprints.extend(part.fingerprints());
            if !P::HAS_ONE_FINGERPRINT {
                index.places.resize(index.fingerprints.len(), place);
            }
        }
        let index = checksummed::encode(&index.encode_to_vec());
        let bytes = [&(index.len() as u32).to_be_bytes(), &index[..], &bodies].concat();
        Ok(disk.write_atomic(path, &bytes)?)
    }

    /// It must be `service`'s, if that is known.
    pub(crate) fn open(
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
        let (count, fingerprints) = (index.lengths.len(), index.fingerprints.len());
        let fits = match P::HAS_ONE_FINGERPRINT {
            true => index.places.is_empty() && fingerprints == count,
            false => {
                index.places.len() == fingerprints
                    && index.places.iter().all(|place| (*place as usize) < count)
            }
        };
        let is_foreign = |own: ServiceId| !own.to_bytes().starts_with(&index.service);
        if index.after != after || count == 0 || !fits {
            let detail = "it holds other requests than its name says";
            return Err(Error::damaged(&path, detail));
        } else if service.is_some_and(is_foreign) {
            return Err(Error::damaged(&path, "it is another service's"));
        }
        Ok(Self {
            path,
            file,
            index,
            parts_at: 4 + u64::from(length),
            part: std::marker::PhantomData,
        })
    }

    /// The `seq` of its last part.
    pub(crate) fn last(&self) -> u64 {
        self.index.after + self.index.lengths.len() as u64
    }

    /// Each fingerprint with the `seq` of its part, in the order of the parts.
    pub(crate) fn fingerprints(&self) -> impl Iterator<Item = (u64, u64)> + Clone {
        let Index { after, places, .. } = &self.index;
        let fingerprints = self.index.fingerprints.iter().enumerate();
        fingerprints.map(move |(at, fingerprint)| {
            let place = places.get(at).map_or(at as u64, |place| (*place).into());
            (*fingerprint, after + 1 + place)
        })
    }

    pub(crate) fn part(&self, seq: u64) -> Result<P> {
        let part = self.parts_after(seq - 1).next();
        part.unwrap_or_else(|| Err(self.lacks(seq)))
    }

    /// Its parts that follow `seq`. One that is damaged does not hide the next.
    pub(crate) fn parts_after(&self, seq: u64) -> impl Iterator<Item = Result<P>> {
        let skipped = seq.clamp(self.index.after, self.last()) - self.index.after;
        let (before, lengths) = self.index.lengths.split_at(skipped as usize);
        let offset = self.parts_at + before.iter().copied().map(u64::from).sum::<u64>();
        let mut input = self.file.reader(offset);
        (lengths.iter()).map(move |length| read_part(&mut input, &self.path, *length))
    }

    /// Fails unless it reaches `through`.
    pub(crate) fn require(&self, through: u64) -> Result<()> {
        match self.last() < through {
            true => Err(self.lacks(self.last() + 1)),
            false => Ok(()),
        }
    }

    /// Checks the parts that follow `after`, which must reach `through`.
    pub(crate) fn check(&self, after: u64, through: u64) -> Result<()> {
        self.require(through)?;
        self.parts_after(after).try_for_each(|part| part.map(drop))
    }

    fn lacks(&self, seq: u64) -> Error {
        Error::damaged(&self.path, format!("it lacks request {seq}"))
    }
}

fn read_part<M: Message + Default>(input: &mut impl Read, path: &Path, length: u32) -> Result<M> {
    let mut bytes = Vec::new();
    let length = u64::from(length).min(MAX_PART_BYTES);
    input.take(length).read_to_end(&mut bytes)?;
    M::decode(checksummed::decode(path, &bytes)?).map_err(|error| Error::damaged(path, error))
}
