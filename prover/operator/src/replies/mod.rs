//! The replies still owed: those of the latest positions, far enough back that every request is
//! remembered until [`REPLY_RETENTION`](crate::options::REPLY_RETENTION) positions past its expiry.
//!
//! They outlive the journal, in files of a few thousand each. Memory holds a 16-byte index entry
//! for each, and whole replies only until their file is full.

mod files;
mod reply;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use sumac_trace::RequestId;

pub(crate) use self::files::ReplyFiles;
pub(crate) use self::reply::Reply;
use crate::segment::fingerprint;
use crate::{Error, Result};

pub(crate) struct Replies {
    files: ReplyFiles,
    memory: Mutex<Memory>,
    /// Held while files are written, which the committer never waits for.
    stored: Mutex<Stored>,
}

struct Memory {
    /// The fingerprint and `seq` of every remembered request.
    index: BTreeSet<(u64, u64)>,
    /// The replies after `recent_after`, which ends the last full file.
    recent: VecDeque<Arc<Reply>>,
    recent_after: u64,
}

/// The files hold the replies from just after `forgotten` through `saved`.
struct Stored {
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
    pub(crate) fn open(files: ReplyFiles, pruned: u64, durable: u64) -> Result<Self> {
        let (disk, retention) = (&files.disk, files.retention);
        disk.create_dir(&files.folder)?;
        // A killed process may have left a name unsynced, and the journal is pruned on its word.
        disk.sync_dir(&files.folder)?;
        let (held, forgotten) = (files.list()?, retention.horizon(durable));
        for after in held.iter().filter(|after| **after < forgotten) {
            disk.remove(&files.path(*after))?;
        }
        let (mut index, mut recent, mut saved) = (Vec::new(), VecDeque::new(), forgotten);
        while recent.is_empty() && held.contains(&saved) {
            let segment = match files.open(saved) {
                Err(error) if !error.is_transient() && saved >= pruned => break,
                segment => segment?,
            };
            // From a damaged reply on, the journal's take their place.
            let mut last = pruned.clamp(saved, segment.last());
            for reply in segment.parts_after(last) {
                match reply {
                    Err(error) if error.is_transient() => return Err(error),
                    Err(_) => break,
                    Ok(_) => last += 1,
                }
            }
            let entries = segment.fingerprints().take((last - saved) as usize);
            if last < saved + retention.per_file {
                for (reply, (fingerprint, seq)) in segment.parts_after(saved).zip(entries.clone()) {
                    recent.push_back(Arc::new(match reply.or_else(|_| files.read(seq)) {
                        Err(error) if !error.is_transient() => Reply::lost(fingerprint),
                        reply => reply?,
                    }));
                }
            }
            index.extend(entries);
            if std::mem::replace(&mut saved, last) == last {
                break;
            }
        }
        let path = files.path(retention.floor(saved));
        if saved < pruned {
            let detail = format!("the replies from seq {} are missing", saved + 1);
            return Err(Error::damaged(&path, detail));
        } else if saved > durable {
            let detail = format!("it reaches seq {saved} and the journal {durable}");
            let path = files.path(retention.floor(saved - 1));
            return Err(Error::Stale { path, detail });
        }
        let memory = Memory {
            index: index.into_iter().collect(),
            recent,
            recent_after: retention.floor(saved),
        };
        Ok(Self {
            files,
            memory: Mutex::new(memory),
            stored: Mutex::new(Stored { forgotten, saved }),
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

    /// Looks for a request. Its commit may not be durable yet. If the reply that may be its own is
    /// damaged, that is the error.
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
                None => Arc::new(self.files.read(seq)?),
            };
            if reply.is_lost() {
                let path = self.files.path(self.files.retention.floor(seq - 1));
                return Err(Error::damaged(&path, format!("reply {seq} is lost")));
            } else if reply.id == id.to_bytes() {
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
        let retention = self.files.retention;
        self.save(retention.floor(durable))?;
        let mut stored = self.stored.lock();
        while stored.forgotten < retention.horizon(durable) {
            let (after, last) = (stored.forgotten, stored.forgotten + retention.per_file);
            match self.files.open(after) {
                Ok(segment) => {
                    for entry in segment.fingerprints() {
                        self.memory.lock().index.remove(&entry);
                    }
                }
                Err(error) if error.is_transient() => return Err(error),
                // Slower, and it needs no file.
                Err(_) => self.memory.lock().index.retain(|(_, seq)| *seq > last),
            }
            self.files.disk.remove(&self.files.path(after))?;
            stored.forgotten = last;
        }
        Ok(())
    }

    /// Writes the replies from just after `after` through `durable` and reads them back, so that the
    /// journal may be pruned that far.
    pub(crate) fn secure(&self, after: u64, durable: u64) -> Result<()> {
        self.save(durable)?;
        let stored = self.stored.lock();
        self.files.read_back(after.max(stored.forgotten), durable)
    }

    fn save(&self, durable: u64) -> Result<()> {
        let (mut stored, retention) = (self.stored.lock(), self.files.retention);
        while stored.saved < durable {
            let after = retention.floor(stored.saved);
            let count = (durable - after).min(retention.per_file);
            let replies: Vec<_> = (self.memory.lock().recent)
                .range(..count as usize)
                .cloned()
                .collect();
            self.files.write(after, &replies)?;
            stored.saved = after + count;
            if count == retention.per_file {
                let mut memory = self.memory.lock();
                memory.recent.drain(..count as usize);
                memory.recent_after = stored.saved;
            }
        }
        Ok(())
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
