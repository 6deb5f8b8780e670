//! Which files of history to open for an address.
//!
//! Each 64 files share a Bloom filter whose cells are 64-bit words, with one bit for each file. An
//! address picks a block and a few words in it, so one small read rules out nearly all of the 64.
//! A filter is derived: it is neither copied nor mirrored, and one that is not whole is made again.

use std::path::PathBuf;

use sumac_kvstore::DiskFile;

use super::files::{HistoryFiles, by_file};
use super::record::LOST;
use super::retention::PER_FILE;
use crate::{Error, Result, checksummed, segment};

/// How many requests a filter covers.
pub(super) const SPAN: u64 = PER_FILE * u64::BITS as u64;
/// With two addresses for each request, one file in a thousand is opened in vain.
const BLOCKS: usize = (PER_FILE / 2) as usize;
const WORDS_PER_BLOCK: usize = 64;
const WORDS_PER_ADDRESS: usize = 6;
const TAG_BYTES: usize = 32 + 8 + 2;
const BLOCK_BYTES: usize = TAG_BYTES + 8 * WORDS_PER_BLOCK + checksummed::OVERHEAD;

/// The block of a fingerprint, and its words there.
fn cells(fingerprint: u64) -> (usize, [usize; WORDS_PER_ADDRESS]) {
    let word = |at: usize| (fingerprint >> (6 * at)) as usize % WORDS_PER_BLOCK;
    let block = (fingerprint >> (6 * WORDS_PER_ADDRESS)) as usize % BLOCKS;
    (block, std::array::from_fn(word))
}

/// The bit of the file that holds the request after `seq`.
pub(super) fn bit(seq: u64) -> u64 {
    1 << (seq % SPAN / PER_FILE)
}

/// The filter of the [`SPAN`] requests after a multiple of that.
pub(super) struct Filter<'a> {
    files: &'a HistoryFiles,
    after: u64,
}

impl<'a> Filter<'a> {
    /// The one that covers the request after `seq`.
    pub(super) fn covering(files: &'a HistoryFiles, seq: u64) -> Self {
        let after = seq - seq % SPAN;
        Self { files, after }
    }

    /// The last `seq` that it covers.
    pub(super) fn last(&self) -> u64 {
        self.after + SPAN
    }

    pub(super) fn path(&self) -> PathBuf {
        segment::path(&self.files.folder.history_filters(), self.after)
    }

    /// Ties a block to its place.
    fn tag(&self, block: usize) -> Vec<u8> {
        let (service, block) = (&self.files.retention.service, block as u16);
        [
            &service[..],
            &self.after.to_be_bytes(),
            &block.to_be_bytes(),
        ]
        .concat()
    }

    fn block(&self, file: &DiskFile, block: usize) -> Result<Vec<u64>> {
        let mut bytes = [0; BLOCK_BYTES];
        file.read_at((block * BLOCK_BYTES) as u64, &mut bytes)?;
        let words = checksummed::decode(file.path(), &bytes)?.strip_prefix(&self.tag(block)[..]);
        let words = words.ok_or_else(|| Error::damaged(file.path(), "it is another filter"))?;
        let (words, _) = words.as_chunks();
        Ok(words.iter().copied().map(u64::from_be_bytes).collect())
    }

    /// The [`bit`] of each file that may hold `fingerprint`. Without a filter, that is every file.
    pub(super) fn candidates(&self, fingerprint: u64) -> u64 {
        let (block, words) = cells(fingerprint);
        let file = self.files.folder.disk.require(&self.path());
        let block = (file.map_err(Error::from)).and_then(|file| self.block(&file, block));
        block.map_or(u64::MAX, |block| {
            words.iter().fold(u64::MAX, |all, word| all & block[*word])
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        let file = self.files.folder.disk.require(&self.path())?;
        (0..BLOCKS).try_for_each(|block| self.block(&file, block).map(drop))
    }

    /// Writes it from its files, which must be full. One that cannot be read may hold any address.
    pub(super) fn write(&self) -> Result<()> {
        let (mut blocks, mut unknown) = (vec![[0; WORDS_PER_BLOCK]; BLOCKS], 0);
        for (after, through) in by_file(self.after.max(self.files.retention.after), self.last()) {
            let read = self.files.read(after, |segment| {
                segment.require(through)?;
                Ok(Vec::from_iter(segment.fingerprints().map(|(it, _)| it)))
            });
            for fingerprint in read.unwrap_or(vec![LOST]) {
                let (block, words) = cells(fingerprint);
                (words.iter()).for_each(|word| blocks[block][*word] |= bit(after));
                unknown |= bit(after) * u64::from(fingerprint == LOST);
            }
        }
        let encode = |(block, words): (usize, &[u64; WORDS_PER_BLOCK])| {
            let words = words.map(|word| (word | unknown).to_be_bytes());
            checksummed::encode(&[&self.tag(block), words.as_flattened()].concat())
        };
        let bytes: Vec<u8> = blocks.iter().enumerate().flat_map(encode).collect();
        let (folder, disk) = (&self.files.folder, self.files.folder.disk.unmirrored());
        disk.create_dir(&folder.history_filters())?;
        Ok(disk.write_atomic(&self.path(), &bytes)?)
    }
}

/// Every filter that the requests from just after `start` through `saved` fill to its end.
pub(super) fn finished(
    files: &HistoryFiles,
    start: u64,
    saved: u64,
) -> impl Iterator<Item = Filter<'_>> {
    (start / SPAN..saved / SPAN).map(|number| Filter::covering(files, number * SPAN))
}
