//! The file that holds all records at a cut.
//!
//! After the header and the cut's payload come blocks of one size. Each starts with the index of
//! its first record, so a reader finds any record by bisection, with no table in memory.

use std::sync::Arc;

use crate::disk::DiskFile;
use crate::entry::{Cut, Key, MAX_VALUE_BYTES, Record};
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::format::{
    FRAME_OVERHEAD, Frame, HEADER_BYTES, Input, Mark, magic, put_frame, put_value,
};

const BLOCK_BYTES: usize = 16 << 10;
/// The index of the first record, the count, and whether the block is the last.
const BLOCK_HEADER_BYTES: usize = 8 + 2 + 1;
const RECORDS_BYTES: usize = BLOCK_BYTES - FRAME_OVERHEAD - BLOCK_HEADER_BYTES;
const MAX_RECORD_BYTES: usize = 32 + 8 + 2 + MAX_VALUE_BYTES;

/// All records at a cut, in key order: the present ones, and the absent ones that the cut's own
/// epoch touched. It stays readable after it is pruned.
#[derive(Clone, Debug)]
pub struct Snapshot(Arc<Layout>);

#[derive(Debug)]
struct Layout {
    file: DiskFile,
    mark: Mark,
    cut: Cut,
    start: u64,
    blocks: u64,
    records: u64,
}

struct Block {
    first: u64,
    records: Vec<(Key, Record)>,
    is_last: bool,
}

impl Snapshot {
    pub(crate) fn open(folder: &Folder, cut: u64) -> Result<Self> {
        let path = folder.snapshot(cut);
        let snapshot = Self::read(folder.disk.require(&path)?)?;
        if snapshot.cut().number != cut {
            return Err(Error::damaged(&path, "it belongs to another cut"));
        }
        Ok(snapshot)
    }

    pub(crate) fn read(file: DiskFile) -> Result<Self> {
        let mark = Mark::read(&file, 0, magic::SNAPSHOT)?;
        let payload = Frame::read(&file, HEADER_BYTES as u64, mark.chain)?;
        let mut layout = Layout {
            blocks: file.size()?.saturating_sub(payload.end) / BLOCK_BYTES as u64,
            file,
            mark,
            cut: mark.cut(payload.body),
            start: payload.end,
            records: 0,
        };
        let last = layout.block(layout.blocks.saturating_sub(1))?;
        if !last.is_last {
            return Err(Error::damaged(layout.file.path(), "it is cut short"));
        }
        layout.records = last.first.saturating_add(last.records.len() as u64);
        Ok(Self(Arc::new(layout)))
    }

    /// The cut that it was taken at.
    pub fn cut(&self) -> &Cut {
        &self.0.cut
    }

    /// The number of records, absent ones included.
    pub fn record_count(&self) -> u64 {
        self.0.records
    }

    /// Streams the records, from the one with this index (the first has 0) to the end.
    pub fn records_from(&self, index: u64) -> Records {
        Records {
            layout: self.0.clone(),
            index,
            next_block: None,
            rest: Vec::new().into_iter(),
        }
    }

    /// The mark just after its cut.
    pub(crate) fn mark(&self) -> Mark {
        self.0.mark
    }

    pub(crate) fn file(&self) -> &DiskFile {
        &self.0.file
    }

    /// Checks every block's checksum.
    pub(crate) fn verify(&self) -> Result<()> {
        (0..self.0.blocks).try_for_each(|number| self.0.frame(number).map(drop))
    }
}

impl Mark {
    /// The cut that this mark follows.
    pub(crate) fn cut(&self, payload: Vec<u8>) -> Cut {
        Cut {
            number: self.progress.cuts,
            seq: self.progress.cut_seq,
            payload,
        }
    }

    /// Ties a block's checksum to its snapshot and its place there.
    fn block_chain(&self, number: u64) -> u32 {
        self.chain.wrapping_add(number as u32)
    }
}

impl Layout {
    fn frame(&self, number: u64) -> Result<Frame> {
        let offset = self.start + number * BLOCK_BYTES as u64;
        Frame::read(&self.file, offset, self.mark.block_chain(number))
    }

    fn block(&self, number: u64) -> Result<Block> {
        Block::decode(&self.frame(number)?.body).ok_or_else(|| self.malformed(number))
    }

    fn malformed(&self, number: u64) -> Error {
        Error::damaged(self.file.path(), format!("block {number} is malformed"))
    }

    /// The number of the block that holds the record with this index.
    fn find(&self, index: u64) -> Result<u64> {
        let (mut low, mut high) = (0, self.blocks);
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            let first = Input(&self.frame(middle)?.body).u64();
            if first.ok_or_else(|| self.malformed(middle))? <= index {
                low = middle;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }
}

impl Block {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = Input(bytes);
        let (first, count, is_last) = (input.u64()?, input.u16()?, input.u8()? == 1);
        let records = (0..count).map(|_| {
            let (key, seq, value) = (input.array()?, input.u64()?, input.value()?);
            Some((key, Record { value, seq }))
        });
        Some(Self {
            first,
            records: records.collect::<Option<_>>()?,
            is_last,
        })
    }
}

/// The records of a [`Snapshot`], read one block at a time. It ends after an error.
pub struct Records {
    layout: Arc<Layout>,
    index: u64,
    next_block: Option<u64>,
    rest: std::vec::IntoIter<(Key, Record)>,
}

impl Records {
    fn load(&mut self) -> Result<(Key, Record)> {
        let number = match self.next_block {
            Some(number) => number,
            None => self.layout.find(self.index)?,
        };
        let block = self.layout.block(number)?;
        self.next_block = Some(number + 1);
        self.rest = block.records.into_iter();
        let skip = self.index.checked_sub(block.first);
        skip.and_then(|skip| self.rest.nth(skip as usize))
            .ok_or_else(|| self.layout.malformed(number))
    }
}

impl Iterator for Records {
    type Item = Result<(Key, Record)>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.index >= self.layout.records {
            return None;
        }
        let item = self.rest.next().map_or_else(|| self.load(), Ok);
        self.index = if item.is_ok() {
            self.index + 1
        } else {
            u64::MAX
        };
        Some(item)
    }
}

/// Writes `records`, whose keys must ascend, as the snapshot at the cut that `mark` follows.
pub(crate) fn write(
    file: &DiskFile,
    mark: &Mark,
    payload: &[u8],
    records: impl Iterator<Item = Result<(Key, Record)>>,
) -> Result<()> {
    let mut start = mark.header(magic::SNAPSHOT);
    put_frame(&mut start, mark.chain, |out| out.extend_from_slice(payload));
    file.write_at(0, &start)?;

    let mut records = records.peekable();
    let mut first = 0u64;
    for number in 0.. {
        let (mut body, mut count) = (Vec::with_capacity(RECORDS_BYTES), 0u16);
        while body.len() + MAX_RECORD_BYTES <= RECORDS_BYTES
            && let Some((key, record)) = records.next().transpose()?
        {
            body.extend_from_slice(&key);
            body.extend_from_slice(&record.seq.to_le_bytes());
            put_value(&mut body, record.value.as_deref());
            count += 1;
        }
        body.resize(RECORDS_BYTES, 0);
        let is_last = records.peek().is_none();
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        put_frame(&mut block, mark.block_chain(number), |out| {
            out.extend(first.to_le_bytes());
            out.extend(count.to_le_bytes());
            out.push(u8::from(is_last));
            out.extend_from_slice(&body);
        });
        file.write_at(start.len() as u64 + number * BLOCK_BYTES as u64, &block)?;
        first += u64::from(count);
        if is_last {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::Simulation;

    /// Checksums stop random damage before the decoder, so this one is made with right checksums.
    #[test]
    fn malformed_blocks_under_good_checksums_never_panic_or_give_a_wrong_count() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Simulation::new(0).disk();
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let mark = Mark::origin();
        let mut refused = 0;
        for _ in 0..300 {
            let file = disk.create(&folder.path().join("snapshot")).unwrap();
            let value = Some(vec![0; 900]);
            let records = (0..40).map(|n| {
                Ok((
                    [n; 32],
                    Record {
                        value: value.clone(),
                        seq: 1,
                    },
                ))
            });
            write(&file, &mark, b"", records).unwrap();

            let layout = Snapshot::read(file.clone()).unwrap().0;
            let number = rng.gen_range(0..layout.blocks);
            let mut body = layout.frame(number).unwrap().body;
            body[rng.gen_range(0..60)] = [0, 1, 0xff, rng.r#gen()][rng.gen_range(0..4)];
            let mut block = Vec::new();
            put_frame(&mut block, mark.block_chain(number), |out| out.extend(body));
            let offset = layout.start + number * BLOCK_BYTES as u64;
            file.write_at(offset, &block).unwrap();

            let read = Snapshot::read(file).and_then(|snapshot| {
                let records: Vec<_> = snapshot.records_from(0).collect::<Result<_>>()?;
                assert_eq!(records.len() as u64, snapshot.record_count());
                Ok(())
            });
            refused += usize::from(read.is_err());
        }
        assert!(refused > 20, "{refused}");
    }
}
