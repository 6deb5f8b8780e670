//! One address's records, a page at a time.

use std::sync::Arc;

use sumac_primitives::Address;

use super::History;
use super::files::by_file;
use super::filter::{Filter, bit};
use super::record::{LOST, Record, fingerprint_of};
use crate::{Error, Result};

/// A page ends with the record that takes it past so many bytes.
const PAGE_BYTES: usize = 256 << 10;
/// The most files that are opened for one page, and the most filters.
const MAX_FILES: usize = 256;
const MAX_FILTERS: usize = 4096;

/// What a search found.
pub(crate) struct Found {
    /// No request through this `seq` is kept.
    pub(crate) kept_after: u64,
    /// The last `seq` that was searched.
    pub(crate) through: u64,
    pub(crate) records: Vec<Arc<Record>>,
    /// What follows `through` and cannot be read.
    pub(crate) gap: Option<Gap>,
    bytes: usize,
    limit: usize,
}

/// Requests that are lost from history, and may have been anyone's.
pub(crate) struct Gap {
    pub(crate) through: u64,
}

impl Found {
    fn is_finished(&self) -> bool {
        self.records.len() >= self.limit || self.bytes >= PAGE_BYTES || self.gap.is_some()
    }

    /// Searches on through `end`. `candidates` are the `seq` of all that may be lost or the reader's.
    fn take(
        &mut self,
        reader: Address,
        end: u64,
        candidates: impl IntoIterator<Item = (u64, Arc<Record>)>,
    ) {
        for (seq, record) in candidates {
            let is_finished = self.is_finished();
            match &mut self.gap {
                Some(gap) if record.is_lost() && seq == gap.through + 1 => gap.through = seq,
                _ if is_finished => return,
                _ if record.is_lost() => {
                    (self.through, self.gap) = (seq - 1, Some(Gap { through: seq }));
                }
                _ if record.is_for(reader) => {
                    self.through = seq;
                    self.bytes += record.disclosure.len();
                    self.records.push(record);
                }
                _ => {}
            }
        }
        if !self.is_finished() {
            self.through = self.through.max(end);
        }
    }
}

impl History {
    /// Up to `limit` of the records after `after` that `reader` may see. It blocks, for a bounded
    /// time, and so may end early.
    pub(crate) fn search(&self, reader: Address, after: u64, limit: usize) -> Result<Found> {
        let memory = self.memory.lock();
        let (on_disk, last) = (memory.after, memory.after + memory.records.len() as u64);
        let kept_after = self.files.retention.start(last);
        let skipped = after.clamp(on_disk, last) - on_disk;
        let recent = (on_disk + skipped + 1..).zip(memory.records.range(skipped as usize..));
        let recent = recent.filter(|(_, record)| record.is_lost() || record.is_for(reader));
        let recent: Vec<_> = recent.map(|(seq, record)| (seq, record.clone())).collect();
        drop(memory);

        let mut found = Found {
            kept_after,
            through: after.max(kept_after),
            records: Vec::new(),
            gap: None,
            bytes: 0,
            limit,
        };
        self.search_files(reader, on_disk, &mut found)?;
        if found.through >= on_disk {
            let after = found.through;
            found.take(reader, last, recent.into_iter().filter(|at| at.0 > after));
        }
        Ok(found)
    }

    fn search_files(&self, reader: Address, end: u64, found: &mut Found) -> Result<()> {
        let (wanted, mut opened) = (fingerprint_of(&reader.to_bytes()), 0);
        for _ in 0..MAX_FILTERS {
            if found.through >= end {
                break;
            }
            let filter = Filter::covering(&self.files, found.through);
            let candidates = match filter.last() <= end {
                true => filter.candidates(wanted),
                false => u64::MAX,
            };
            for (after, through) in by_file(found.through, filter.last().min(end)) {
                if found.is_finished() || opened == MAX_FILES {
                    return Ok(());
                } else if candidates & bit(after) == 0 {
                    found.through = through;
                } else {
                    opened += 1;
                    self.search_file(reader, (after, through), found)?;
                }
            }
        }
        Ok(())
    }

    fn search_file(&self, reader: Address, range: (u64, u64), found: &mut Found) -> Result<()> {
        let ((after, through), wanted) = (range, fingerprint_of(&reader.to_bytes()));
        let read = self.files.read(after, |segment| {
            segment.require(through)?;
            let (mut records, mut room) = (Vec::new(), (found.limit, PAGE_BYTES));
            for (fingerprint, seq) in segment.fingerprints().filter(|(_, seq)| *seq > after) {
                let is_new = records.last().is_none_or(|(last, _)| *last != seq);
                if is_new && [LOST, wanted].contains(&fingerprint) {
                    let record = segment.part(seq)?;
                    if record.is_for(reader) {
                        room = (room.0 - 1, room.1.saturating_sub(record.disclosure.len()));
                    }
                    records.push((seq, Arc::new(record)));
                }
                if room.0 == 0 || room.1 == 0 {
                    break;
                }
            }
            Ok(records)
        });
        match read {
            Ok(records) => found.take(reader, through, records),
            // It has grown too old meanwhile.
            Err(_) if self.files.retention.start(self.last()) >= through => {
                (found.kept_after, found.through) = (through, through);
            }
            Err(error @ Error::Store(_)) if !error.is_transient() => {
                tracing::error!(%error, "history cannot be read");
                found.gap = Some(Gap { through });
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
