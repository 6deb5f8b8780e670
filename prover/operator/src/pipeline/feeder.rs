//! Follows the durable journal, from its checkpoint on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sumac_kvstore::{self as store, Commit, JournalReader, Store};
use sumac_trace::internal::{Chain, Cut, Entry};
use sumac_trace::{Charter, PublicKey, SigningKey};
use tokio::sync::mpsc;

use crate::backend::{Driver, Unproven};
use crate::counters::{Counters, Stage};
use crate::history::{History, Record};
use crate::journal::Journalled;
use crate::replies::Replies;
use crate::supervisor::Shutdown;
use crate::task::DISK_RETRY;
use crate::trace::Trace;
use crate::{Error, Result};

/// The most requests that are held at once, and read between two looks at the stop signal.
const MAX_STEP: usize = 128;

pub(crate) struct Feeder {
    pub(crate) charter: Arc<Charter>,
    /// The operator's keys, which sign the receipts that history keeps.
    pub(crate) signers: HashMap<PublicKey, SigningKey>,
    pub(crate) history: Option<Arc<History>>,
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
                    let has_more_coming;
                    (state, has_more_coming) = shutdown.persist(WHAT, state, step).await?;
                    if let Some(pause) = state.0.driver.gathering().filter(|_| has_more_coming) {
                        shutdown.unless(tokio::time::sleep(pause)).await?;
                    }
                }
                Err(error) if error.is_transient() => {
                    shutdown.unless(tokio::time::sleep(DISK_RETRY)).await?
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Says whether it has caught up with requests that come several at a time. It can be run again
    /// after a failure of the disk.
    fn step(&self, cursor: &mut Cursor) -> Result<bool> {
        self.counters.time(Stage::Feed, || {
            let mut commits = Vec::new();
            let end = loop {
                match cursor.journal.next_entry() {
                    Ok(Some(store::Entry::Commit(commit))) => commits.push(commit),
                    Ok(Some(store::Entry::Cut(cut))) => break Ok(Some(cut)),
                    other => break other.map(|_| None),
                }
                if commits.len() == MAX_STEP {
                    break Ok(None);
                }
            };
            // The journal does not give these again, whatever came after them.
            self.requests(cursor, &commits)?;
            let cut = end?;
            if let Some(cut) = &cut {
                self.cut(cursor, cut)?;
            }
            self.replies.spill(cursor.seq)?;
            self.history.as_deref().map_or(Ok(()), History::spill)?;
            Ok(cut.is_none() && (2..MAX_STEP).contains(&commits.len()))
        })
    }

    fn requests(&self, cursor: &mut Cursor, commits: &[Commit]) -> Result<()> {
        let mut requests = Vec::new();
        for commit in commits {
            let journalled = Journalled::of(commit)?;
            if let Some(history) = self.history.as_ref().filter(|it| commit.seq > it.last()) {
                history.push(Record::of(&journalled, &self.charter, &self.signers));
            }
            let is_new = commit.seq > cursor.traced.requests;
            let is_unproven = is_new || cursor.traced.unproven.remove(&commit.seq);
            let method = is_unproven.then(|| self.method(&journalled)).transpose()?;
            requests.push((method, journalled, is_new));
        }
        // All at once, which costs a fraction.
        let unproven = requests
            .iter()
            .filter_map(|(method, request, _)| Some(((*method)?, request)));
        let mut points = self.driver.points(&Vec::from_iter(unproven))?.into_iter();
        for (method, journalled, is_new) in requests {
            let unproven = method.map(|method| {
                let mut entry = journalled.entry();
                entry.points = points.next();
                Unproven { method, entry }
            });
            if let Some(Unproven { entry, .. }) = unproven.as_ref().filter(|_| is_new) {
                self.trace.append(Entry::Request(entry.clone()))?;
            }
            cursor.seq = journalled.executed.seq.get();
            self.driver.request(cursor.epoch, journalled, unproven);
        }
        Ok(())
    }

    fn method(&self, request: &Journalled) -> Result<u8> {
        let method = (self.charter.release().schema()).method_named(request.signed.method());
        let unknown = || Error::bug(format!("request {} calls no method", request.executed.seq));
        Ok(method.ok_or_else(unknown)?.0)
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
