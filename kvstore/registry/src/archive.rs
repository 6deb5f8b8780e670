//! Every commit's updates and trie, in an append-only file, and the log of their roots.
//!
//! A commit appends its updates, and then each leaf and node that it changes. The file has no name
//! and is never synced: each start makes it again. Roots come from the trie in memory, so nothing
//! that happens to the file can change what is signed.

use std::io;
use std::ops::Range;
use std::path::Path;

use parking_lot::{RwLock, RwLockReadGuard};
use sumac_kvstore::{Disk, DiskFile};
use sumac_registry::internal::{Leaf, Link, Log, Path as TriePath, Record, Sink, Trie, side};
use sumac_registry::{EntryId, Update, UpdateId};
use sumac_trace::Hash;

use crate::book::Batch;

/// A link's place is an offset in the file, followed by these two bits.
const NODE: u64 = 1;
const LEAF: u64 = 2;
const NODE_BYTES: usize = 80;
const LEAF_BYTES: usize = 96;
/// Few paths among ten million entries are longer.
const USUAL_DEPTH: usize = 28;
/// How much of a commit's nodes is gathered for one write.
const WRITE_BYTES: usize = 256 << 10;

pub(crate) struct Archive {
    file: DiskFile,
    /// The newest trie, which spares readers most of the file.
    trie: RwLock<Trie>,
    index: RwLock<Index>,
}

/// The commits that the file holds.
#[derive(Default)]
pub(crate) struct Index {
    pub(crate) log: Log,
    /// For each: the place of its root, and where its updates lie.
    commits: Vec<(u64, Range<u64>)>,
    end: u64,
}

/// A commit that the trie in memory has taken.
pub(crate) struct Built {
    root: Link,
    updates: Range<u64>,
    /// What the file has yet to take, from `offset` on.
    unwritten: Vec<u8>,
    offset: u64,
}

/// A leaf, as the file has it.
pub(crate) struct Stored {
    leaf: Leaf,
    pub(crate) commit: u64,
    /// The place of the entry's leaf before this one, or 0.
    pub(crate) earlier: u64,
    pub(crate) update: Range<u64>,
}

/// An entry's path, and the place of each subtree on it.
#[derive(Default)]
pub(crate) struct Trail {
    pub(crate) path: TriePath,
    places: Vec<u64>,
}

impl Trail {
    /// The place of the leaf of `entry`, or 0 if that is absent.
    pub(crate) fn own_leaf(&self, entry: EntryId) -> u64 {
        let place = self.path.head(entry).and(self.places.last());
        place.copied().unwrap_or(0)
    }
}

/// Puts a commit's leaves and nodes into the file, or keeps them once that has failed.
struct Writer<'a> {
    file: Option<&'a DiskFile>,
    commit: u64,
    built: Built,
}

impl Writer<'_> {
    fn put(&mut self, kind: u64, parts: &[&[u8]]) -> u64 {
        let Built {
            unwritten, offset, ..
        } = &mut self.built;
        if unwritten.len() >= WRITE_BYTES {
            self.file = (self.file).filter(|file| file.write_at(*offset, unwritten).is_ok());
            if self.file.is_some() {
                *offset += unwritten.len() as u64;
                unwritten.clear();
            }
        }
        let at = *offset + unwritten.len() as u64;
        parts
            .iter()
            .for_each(|part| unwritten.extend_from_slice(part));
        at << 2 | kind
    }
}

impl Sink<[u32; 2]> for Writer<'_> {
    fn leaf(&mut self, leaf: &Leaf, [start, length]: &[u32; 2], earlier: u64) -> u64 {
        let start = self.built.updates.start + u64::from(*start);
        let numbers = [self.commit, earlier, start, start + u64::from(*length)];
        let (ids, numbers) = (
            [leaf.entry.to_bytes(), leaf.update.to_bytes()],
            numbers.map(u64::to_le_bytes),
        );
        self.put(LEAF, &[ids.as_flattened(), numbers.as_flattened()])
    }

    fn node(&mut self, halves: &[Link; 2]) -> u64 {
        let hashes = halves.map(|half| half.hash.to_bytes());
        let places = halves.map(|half| half.at.to_le_bytes());
        self.put(NODE, &[hashes.as_flattened(), places.as_flattened()])
    }
}

impl Archive {
    /// An archive of commit 0, in the folder `root`.
    pub(crate) fn new(disk: &Disk, root: &Path) -> io::Result<Self> {
        let path = root.join("archive.tmp");
        let file = disk.create(&path)?;
        disk.remove(&path)?;
        let mut index = Index::default();
        index.log.append(Link::EMPTY.hash);
        index.commits.push((0, 0..0));
        Ok(Self {
            file,
            trie: RwLock::default(),
            index: RwLock::new(index),
        })
    }

    /// Makes the next commit's trie. [`Self::finish`] must succeed before the next call.
    pub(crate) fn build(
        &self,
        Batch {
            updates,
            mut leaves,
        }: Batch,
    ) -> Built {
        let (commit, offset) = self.index(|index| (index.log.size(), index.end));
        let built = Built {
            root: Link::EMPTY,
            updates: offset..offset + updates.len() as u64,
            unwritten: updates,
            offset,
        };
        let file = Some(&self.file);
        let mut writer = Writer {
            file,
            commit,
            built,
        };
        writer.built.root = self.trie.write().commit(&mut leaves, &mut writer);
        writer.built
    }

    /// Adds the commit to the log. After an error it may be called again.
    pub(crate) fn finish(&self, built: &Built) -> io::Result<()> {
        self.file.write_at(built.offset, &built.unwritten)?;
        let mut index = self.index.write();
        index.log.append(built.root.hash);
        index.commits.push((built.root.at, built.updates.clone()));
        index.end = built.offset + built.unwritten.len() as u64;
        Ok(())
    }

    pub(crate) fn index<T>(&self, look: impl FnOnce(&Index) -> T) -> T {
        look(&self.index.read())
    }

    /// Up to `most` bytes of a commit's updates from `offset` on, and its root if that is all.
    pub(crate) fn updates(
        &self,
        commit: u64,
        offset: u64,
        most: u64,
    ) -> io::Result<(Vec<u8>, Option<Hash>)> {
        let (all, root) =
            self.index(|it| (it.commits[commit as usize].1.clone(), it.log.commit(commit)));
        let start = all.start.saturating_add(offset).min(all.end);
        let end = all.end.min(start + most);
        Ok((self.bytes(start..end)?, (end == all.end).then_some(root)))
    }

    /// The path of `entry` in `commit`. It copies what that shares with `like`, another of its paths.
    pub(crate) fn trail(&self, entry: EntryId, commit: u64, like: &Trail) -> io::Result<Trail> {
        let mut at = self.index(|index| index.commits[commit as usize].0);
        // While a commit is being built, the file alone answers.
        let trie: Option<RwLockReadGuard<'_, Trie>> = self.trie.try_read();
        let mut newest = trie.as_ref().map(|trie| (trie, trie.top()));
        let mut trail = Trail::default();
        trail.places.reserve(USUAL_DEPTH);
        trail.path.siblings.reserve(USUAL_DEPTH);
        while at != 0 {
            let depth = trail.places.len();
            if like.places.get(depth) == Some(&at) {
                trail.places.extend(&like.places[depth..]);
                trail.path.siblings.extend(&like.path.siblings[depth..]);
                trail.path.end = like.path.end;
                break;
            }
            trail.places.push(at);
            let known = newest.filter(|(_, place)| place.link.at == at);
            let known = known.and_then(|(trie, place)| trie.record(place));
            match known.map_or_else(|| self.record(at), Ok)? {
                Record::Node(_) if depth == 8 * size_of::<EntryId>() => return Err(rotten()),
                Record::Node(halves) => {
                    let side = side(entry, depth);
                    trail.path.siblings.push(halves[1 - side].hash);
                    newest = newest.map(|(trie, place)| (trie, trie.half(place, side)));
                    at = halves[side].at;
                }
                Record::Leaf(leaf) => (trail.path.end, at) = (Some(leaf), 0),
            }
        }
        Ok(trail)
    }

    fn record(&self, at: u64) -> io::Result<Record> {
        if at & LEAF != 0 {
            return Ok(Record::Leaf(self.leaf(at)?.leaf));
        }
        let (hashes, places) = self.fields::<NODE_BYTES, 2>(at)?;
        Ok(Record::Node([0, 1].map(|side| Link {
            hash: Hash::from_bytes(hashes[side]),
            at: places[side],
        })))
    }

    pub(crate) fn leaf(&self, at: u64) -> io::Result<Stored> {
        let ([entry, update], [commit, earlier, start, end]) = self.fields::<LEAF_BYTES, 4>(at)?;
        let leaf = Leaf {
            entry: EntryId::from_bytes(entry),
            update: UpdateId::from_bytes(update),
        };
        Ok(Stored {
            leaf,
            commit,
            earlier,
            update: start..end,
        })
    }

    pub(crate) fn update(&self, stored: &Stored) -> io::Result<Update> {
        let Range { start, end } = stored.update;
        let most = start.saturating_add(sumac_registry::internal::MAX_UPDATE_BYTES as u64);
        Update::from_bytes(&self.bytes(start..end.clamp(start, most))?).map_err(|_| rotten())
    }

    /// Two hashes, and then `COUNT` numbers.
    fn fields<const BYTES: usize, const COUNT: usize>(
        &self,
        at: u64,
    ) -> io::Result<([[u8; 32]; 2], [u64; COUNT])> {
        let mut bytes = [0; BYTES];
        self.fill(at >> 2, &mut bytes)?;
        let (hashes, numbers) = (bytes.as_chunks().0, bytes[64..].as_chunks().0);
        let numbers = std::array::from_fn(|index| u64::from_le_bytes(numbers[index]));
        Ok(([hashes[0], hashes[1]], numbers))
    }

    fn bytes(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.fill(range.start, &mut bytes).map(|()| bytes)
    }

    fn fill(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let is_whole = self.file.read_at(offset, bytes)? == bytes.len();
        is_whole.then_some(()).ok_or_else(rotten)
    }
}

fn rotten() -> io::Error {
    io::Error::other("the archive is not as it was written; a restart makes it again")
}
