//! All of a service's history, from its files, whether or not it runs.

use std::collections::{HashMap, VecDeque};

use sumac_kvstore::{Commit, Store, Tail};
use sumac_primitives::Address;
use sumac_trace::{Charter, Disclosure, PublicKey, SigningKey};

use super::files::{HistoryFiles, by_file};
use super::record::Record;
use crate::journal::Journalled;
use crate::{Error, Folder, Result, read_charter};

/// One request of the history.
#[derive(Debug)]
#[non_exhaustive]
pub struct Logged {
    /// What was asked and answered.
    pub disclosure: Disclosure,
    /// Who else has it in their history.
    pub notified: Vec<Address>,
}

/// Reads every request in order. It writes nothing and takes no lock.
pub struct Log {
    files: HistoryFiles,
    charter: Charter,
    signers: HashMap<PublicKey, SigningKey>,
    /// No amendment before this `seq` is unknown to `charter`.
    charter_through: u64,
    journal: Tail,
    /// The last `seq` given out.
    after: u64,
    /// What follows that, from a file of history.
    stored: VecDeque<Record>,
    /// The next commit, while the files give what the journal has lost before it.
    waiting: Option<Commit>,
}

impl Log {
    /// A reader that starts just after `after`, or at the oldest request that is kept.
    pub fn open(folder: &Folder, after: u64) -> Result<Self> {
        let durable = Store::inspect(&folder.disk, &folder.store())?.seq;
        let charter = read_charter(folder)?;
        let files = HistoryFiles::of(folder, Some(charter.service()))?.ok_or_else(|| {
            Error::Invalid(format!(
                "the service in {:?} keeps no history; serve it with --history",
                folder.root()
            ))
        })?;
        Ok(Self {
            charter_through: durable,
            after: after.max(files.retention.start(durable)),
            journal: Tail::open(&folder.disk, &folder.store())?,
            signers: folder.operator_keys(&charter)?,
            stored: VecDeque::new(),
            waiting: None,
            files,
            charter,
        })
    }

    /// The last `seq` that it has given or passed over.
    pub fn after(&self) -> u64 {
        self.after
    }

    /// The genesis and the amendments, as far as the last request given.
    pub fn charter(&self) -> &Charter {
        &self.charter
    }

    /// The next request, or `None` if it has not been acknowledged yet.
    pub fn read(&mut self) -> Result<Option<Logged>> {
        let Some(record) = self.next_record()? else {
            return Ok(None);
        };
        if record.is_lost() {
            let lost = self.stored.iter().take_while(|next| next.is_lost()).count();
            let (first, last) = (self.after + 1, self.after + 1 + lost as u64);
            return Err(Error::Invalid(format!(
                "the history of requests {first} to {last} is lost; go on with --after {last}"
            )));
        }
        self.after += 1;
        Ok(Some(Logged {
            disclosure: record.disclosure()?,
            notified: record.notified(),
        }))
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        if let Some(record) = self.stored.pop_front() {
            return Ok(Some(record));
        }
        while self.waiting.as_ref().is_none_or(|it| it.seq <= self.after) {
            self.waiting = self.journal.next_commit()?;
            if self.waiting.is_none() {
                break;
            }
        }
        let pruned = (self.waiting.as_ref()).map_or(self.journal.seq(), |next| next.seq - 1);
        if let Some((after, through)) = by_file(self.after, pruned).next() {
            self.stored = self.files.records(after, through)?.into();
            self.follow_governor(through)?;
            return Ok(self.stored.pop_front());
        }
        let Some(commit) = self.waiting.take() else {
            return Ok(None);
        };
        self.follow_governor(commit.seq)?;
        let record = Record::of(&Journalled::of(&commit)?, &self.charter, &self.signers);
        if record.is_lost() {
            // A retired key has been deleted, but the files may hold what it signed.
            match self.files.records(commit.seq - 1, commit.seq) {
                Ok(mut stored) => return Ok(stored.pop()),
                Err(error) if error.is_transient() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(Some(record))
    }

    /// Learns of any amendment before `seq`. One comes only just after a cut.
    fn follow_governor(&mut self, seq: u64) -> Result<()> {
        if seq > self.charter_through {
            let folder = &self.files.folder;
            let journal = Store::inspect(&folder.disk, &folder.store())?;
            if journal.cut_seq >= self.charter_through {
                self.charter = read_charter(folder)?;
                self.signers = folder.operator_keys(&self.charter)?;
            }
            self.charter_through = journal.seq;
        }
        Ok(())
    }
}
