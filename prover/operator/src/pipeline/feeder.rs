//! Follows the durable journal, from its checkpoint on.

use std::collections::HashSet;
use std::sync::Arc;

use sumac_kvstore::{self as store, Commit, JournalReader, Store};
use sumac_trace::Release;
use sumac_trace::internal::{Chain, Cut, Entry};
use tokio::sync::mpsc;

use crate::backend::{Driver, Unproven};
use crate::counters::{Counters, Stage};
use crate::journal::Journalled;
use crate::replies::Replies;
use crate::supervisor::Shutdown;
use crate::task::DISK_RETRY;
use crate::trace::Trace;
use crate::{Error, Result};

/// The most entries that are read between two looks at the stop signal.
const MAX_STEP: usize = 1024;

pub(crate) struct Feeder {
    pub(crate) release: Release,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) store: Arc<Store>,
    pub(crate) replies: Arc<Replies>,
    pub(crate) trace: Arc<Trace>,
    pub(crate) counters: Arc<Counters>,
    /// To the auditor. A cut is made only when the last is closed, so only a restart fills it.
    pub(crate) cuts: mpsc::UnboundedSender<Cut>,
}

/// How far the feeder has read.
struct Cursor {
    journal: JournalReader,
    epoch: u64,
    /// The last `seq` read.
    seq: u64,
    traced: Traced,
}

/// What the trace held when the service started.
struct Traced {
    requests: u64,
    cuts: u64,
    unproven: HashSet<u64>,
}

impl Traced {
    fn by(chain: &Chain) -> Self {
        let unproven = (0..=u8::MAX).flat_map(|method| chain.unproven_of(method));
        Self {
            requests: chain.executed(),
            cuts: chain.next_cut().epoch - 1,
            unproven: unproven.collect(),
        }
    }
}

impl Feeder {
    /// `epoch` is the first that the journal holds.
    pub(crate) async fn run(self, epoch: u64, shutdown: Shutdown) -> Result<()> {
        const WHAT: &str = "follow the journal and save replies";
        let (store, traced) = (self.store.clone(), self.trace.chain(Traced::by));
        let open = |store: &mut Arc<Store>| Ok(store.journal_after(0)?);
        let (_, journal) = shutdown.persist(WHAT, store.clone(), open).await?;
        let mut state = (
            self,
            Cursor {
                journal,
                epoch,
                seq: 0,
                traced,
            },
        );
        loop {
            let next = state.1.journal.position().next();
            match shutdown.unless(store.durable(next)).await? {
                Ok(()) => {
                    let step = |(feeder, cursor): &mut (Self, Cursor)| feeder.step(cursor);
                    (state, ()) = shutdown.persist(WHAT, state, step).await?;
                }
                Err(error) if error.is_transient() => {
                    shutdown.unless(tokio::time::sleep(DISK_RETRY)).await?
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// It can be run again after a failure of the disk.
    fn step(&self, cursor: &mut Cursor) -> Result<()> {
        self.counters.time(Stage::Feed, || {
            for _ in 0..MAX_STEP {
                match cursor.journal.next_entry()? {
                    Some(store::Entry::Commit(commit)) => self.request(cursor, &commit)?,
                    Some(store::Entry::Cut(cut)) => self.cut(cursor, &cut)?,
                    None => break,
                }
            }
            self.replies.spill(cursor.seq)
        })
    }

    fn request(&self, cursor: &mut Cursor, commit: &Commit) -> Result<()> {
        let journalled = Journalled::of(commit)?;
        cursor.seq = commit.seq;
        let is_new = commit.seq > cursor.traced.requests;
        if !is_new && !cursor.traced.unproven.remove(&commit.seq) {
            self.driver.request(cursor.epoch, journalled, None);
            return Ok(());
        }
        let mut entry = journalled.entry();
        let (method, _) = (self.release.schema().method_named(entry.request.method()))
            .ok_or_else(|| Error::bug(format!("request {} calls no method", commit.seq)))?;
        entry.points = self.driver.points(method, &journalled)?;
        if is_new {
            self.trace.append(Entry::Request(entry.clone()))?;
        }
        let unproven = Unproven { method, entry };
        self.driver
            .request(cursor.epoch, journalled, Some(unproven));
        Ok(())
    }

    fn cut(&self, cursor: &mut Cursor, cut: &store::Cut) -> Result<()> {
        let cut = Cut {
            epoch: cut.number,
            last_seq: cut.seq,
        };
        if cut.epoch > cursor.traced.cuts {
            self.trace.append(Entry::Cut(cut))?;
        }
        self.driver.cut(cut.epoch);
        cursor.epoch = cut.epoch + 1;
        self.cuts.send(cut).map_err(|_| Error::Stopped)
    }
}
