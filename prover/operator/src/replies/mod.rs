//! The replies still owed: those of the latest positions, far enough back that every request is
//! remembered until [`REPLY_RETENTION`] positions past its expiry.
//!
//! They outlive the journal, in files of a few thousand each. Memory holds a 16-byte index entry
//! for each, and whole replies only until their file is full.

mod reply;
mod segment;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use sumac_kvstore::Disk;
use sumac_trace::{EXPIRY_WINDOW, RequestId};

pub(crate) use self::reply::Reply;
use self::reply::fingerprint;
use self::segment::Segment;
use crate::options::REPLY_RETENTION;
use crate::{Error, Result};

/// How replies are divided into files, and how many are kept.
#[derive(Clone, Copy)]
pub(crate) struct Retention {
    per_file: u64,
    remembered: u64,
}

impl Retention {
    /// `per_file` is part of the folder's format.
    pub(crate) const STANDARD: Self = Self {
        per_file: 4096,
        remembered: EXPIRY_WINDOW + REPLY_RETENTION,
    };

    /// The last multiple of `per_file` at or below `seq`.
    fn floor(self, seq: u64) -> u64 {
        seq - seq % self.per_file
    }

    /// The last `seq` that may be forgotten once `durable` is durable.
    fn horizon(self, durable: u64) -> u64 {
        self.floor(durable.saturating_sub(self.remembered))
    }
}

pub(crate) struct Replies {
    disk: Disk,
    folder: PathBuf,
    retention: Retention,
    memory: Mutex<Memory>,
    /// Held while files are written, which the committer never waits for.
    files: Mutex<Files>,
}

struct Memory {
    /// The fingerprint and `seq` of every remembered request.
    index: BTreeSet<(u64, u64)>,
    /// The replies after `recent_after`, which ends the last full file.
    recent: VecDeque<Arc<Reply>>,
    recent_after: u64,
}

/// The files hold the replies from just after `forgotten` through `saved`.
struct Files {
    forgotten: u64,
    saved: u64,
}

/// What a search found.
pub(crate) enum Search {
    Found(u64, Arc<Reply>),
    /// No request through this `seq` has the id.
    NotThrough(u64),
}

impl Replies {
    /// Reads the files of a service whose journal reaches `durable` and is pruned through
    /// `pruned`. The caller then pushes what the journal holds after [`Self::last`].
    pub(crate) fn open(
        disk: &Disk,
        folder: PathBuf,
        retention: Retention,
        pruned: u64,
        durable: u64,
    ) -> Result<Self> {
        disk.create_dir(&folder)?;
        // A killed process may have left a name unsynced, and the journal is pruned on its word.
        disk.sync_dir(&folder)?;
        let names = disk.list(&folder)?;
        let forgotten = retention.horizon(durable);
        for name in names.iter().filter(|name| **name < file_name(forgotten)) {
            disk.remove(&folder.join(name))?;
        }
        let (mut index, mut recent, mut saved) = (Vec::new(), VecDeque::new(), forgotten);
        while recent.is_empty() && names.contains(&file_name(saved)) {
            let segment = Segment::open(disk, folder.join(file_name(saved)), saved)?;
            let count = segment.fingerprints().len() as u64;
            if count == 0 || count > retention.per_file {
                return Err(Error::damaged(
                    &folder,
                    "a file has the wrong number of replies",
                ));
            } else if count < retention.per_file {
                recent.extend(segment.replies()?.into_iter().map(Arc::new));
            }
            index.extend(segment.fingerprints().iter().copied().zip(saved + 1..));
            saved += count;
        }
        if saved < pruned {
            let detail = format!("the replies from seq {} are missing", saved + 1);
            return Err(Error::damaged(&folder, detail));
        } else if saved > durable {
            let detail = format!("it reaches seq {saved} and the journal {durable}");
            return Err(Error::Stale {
                path: folder,
                detail,
            });
        }
        let memory = Memory {
            index: index.into_iter().collect(),
            recent,
            recent_after: retention.floor(saved),
        };
        Ok(Self {
            disk: disk.clone(),
            folder,
            retention,
            memory: Mutex::new(memory),
            files: Mutex::new(Files { forgotten, saved }),
        })
    }

    /// The `seq` of the last reply.
    pub(crate) fn last(&self) -> u64 {
        self.memory.lock().last()
    }

    /// Remembers the reply of the next `seq`.
    pub(crate) fn push(&self, reply: Arc<Reply>) {
        let mut memory = self.memory.lock();
        let seq = memory.last() + 1;
        memory.index.insert((fingerprint(&reply.id), seq));
        memory.recent.push_back(reply);
    }

    /// Looks for a request. Its commit may not be durable yet.
    pub(crate) fn search(&self, id: RequestId) -> Result<Search> {
        let memory = self.memory.lock();
        let through = memory.last();
        let candidates = memory
            .candidates(id, 0)
            .map(|seq| (seq, memory.recent(seq)));
        let candidates: Vec<_> = candidates.collect();
        drop(memory);
        for (seq, recent) in candidates {
            let reply = match recent {
                Some(reply) => reply,
                None => Arc::new(self.segment(self.retention.floor(seq - 1))?.reply(seq)?),
            };
            if reply.id == id.to_bytes() {
                return Ok(Search::Found(seq, reply));
            }
        }
        Ok(Search::NotThrough(through))
    }

    /// Whether a request with this id may have been committed after `seq`. It reads no file.
    pub(crate) fn may_follow(&self, id: RequestId, seq: u64) -> bool {
        self.memory.lock().candidates(id, seq).next().is_some()
    }

    /// Writes the files that are full as of `durable`, and forgets what is old enough.
    pub(crate) fn spill(&self, durable: u64) -> Result<()> {
        self.save(self.retention.floor(durable))?;
        let mut files = self.files.lock();
        while files.forgotten < self.retention.horizon(durable) {
            let segment = self.segment(files.forgotten)?;
            for entry in segment
                .fingerprints()
                .iter()
                .copied()
                .zip(files.forgotten + 1..)
            {
                self.memory.lock().index.remove(&entry);
            }
            self.disk
                .remove(&self.folder.join(file_name(files.forgotten)))?;
            files.forgotten += self.retention.per_file;
        }
        Ok(())
    }

    /// Writes all replies through `durable`, so that the journal may be pruned that far.
    pub(crate) fn save(&self, durable: u64) -> Result<()> {
        let mut files = self.files.lock();
        while files.saved < durable {
            let after = self.retention.floor(files.saved);
            let count = (durable - after).min(self.retention.per_file);
            let replies: Vec<_> = self
                .memory
                .lock()
                .recent
                .range(..count as usize)
                .cloned()
                .collect();
            Segment::write(
                &self.disk,
                &self.folder.join(file_name(after)),
                after,
                &replies,
            )?;
            files.saved = after + count;
            if count == self.retention.per_file {
                let mut memory = self.memory.lock();
                memory.recent.drain(..count as usize);
                memory.recent_after = files.saved;
            }
        }
        Ok(())
    }

    fn segment(&self, after: u64) -> Result<Segment> {
        Segment::open(&self.disk, self.folder.join(file_name(after)), after)
    }
}

impl Memory {
    fn last(&self) -> u64 {
        self.recent_after + self.recent.len() as u64
    }

    fn candidates(&self, id: RequestId, after: u64) -> impl Iterator<Item = u64> {
        let fingerprint = fingerprint(&id.to_bytes());
        let range = (fingerprint, after + 1)..=(fingerprint, u64::MAX);
        self.index.range(range).map(|(_, seq)| *seq)
    }

    fn recent(&self, seq: u64) -> Option<Arc<Reply>> {
        let place = seq.checked_sub(self.recent_after + 1)?;
        self.recent.get(place as usize).cloned()
    }
}

/// A file is named after its first `seq`, so that names sort as positions do.
fn file_name(after: u64) -> String {
    format!("{:013}", after + 1)
}
