//! The trace's writer. Entries are appended in memory, synced in groups, and only then shown to
//! readers, who read the file at their own pace.

mod bookmark;
mod closes;
mod file;
mod inspect;
mod pending;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sumac_kvstore::Pace;
use sumac_trace::Violation;
use sumac_trace::internal::{Chain, Entry, Prefix};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

pub(crate) use self::file::TraceFile;
pub use self::inspect::read_charter;
pub(crate) use self::inspect::{Inspection, replay};
use self::pending::Append;
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::{Error, Result};

/// The most entries that a restart has to verify again, give or take one append.
const BOOKMARK_INTERVAL: u64 = 1 << 14;
/// Appends start at least this far apart, so that under load many entries share their two syncs.
/// No reply waits for the trace.
const APPEND_INTERVAL: Duration = Duration::from_millis(20);

/// How far a trace reaches.
#[derive(Clone, Copy)]
pub(crate) struct TraceProgress {
    pub(crate) bytes: u64,
    prefix: Prefix,
    entries: u64,
    /// The `seq` up to which every request is proven.
    pub(crate) proven: u64,
    /// How many requests are proven, some of them perhaps past `proven`.
    pub(crate) proven_count: u64,
    pub(crate) audited: u64,
    pub(crate) epochs: u64,
    /// The proofs of the state in the open audit.
    pub(crate) audit_proofs: u64,
}

impl TraceProgress {
    pub(crate) fn of(chain: &Chain) -> Self {
        Self {
            bytes: chain.end().offset,
            prefix: Prefix::of(chain),
            entries: chain.end().entry,
            proven: chain.proven(),
            proven_count: chain.executed() - chain.unproven() as u64,
            audited: chain.audited(),
            epochs: chain.epochs(),
            audit_proofs: chain.audit_proofs(),
        }
    }
}

pub(crate) struct Trace {
    file: TraceFile,
    tip: Mutex<Tip>,
    appended: Notify,
    durable: watch::Sender<TraceProgress>,
}

struct Tip {
    chain: Chain,
    /// Bounded, since the backlog shrinks and an audit goes on only as entries become durable.
    unwritten: Vec<u8>,
}

impl Trace {
    pub(crate) fn new(file: TraceFile, chain: Chain) -> Self {
        Self {
            file,
            durable: watch::Sender::new(TraceProgress::of(&chain)),
            tip: Mutex::new(Tip {
                chain,
                unwritten: Vec::new(),
            }),
            appended: Notify::new(),
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.file.folder.trace()
    }

    /// Looks at the chain, with the entries that are not durable yet.
    pub(crate) fn chain<T>(&self, look: impl FnOnce(&Chain) -> T) -> T {
        look(&self.tip.lock().chain)
    }

    /// Appends an entry that the operator has made, and that therefore breaks no rule.
    pub(crate) fn append(&self, entry: Entry) -> Result<()> {
        self.append_all([entry]).map(drop)
    }

    /// The same for entries that readers must get together. Returns the trace's length.
    pub(crate) fn append_all(&self, entries: impl IntoIterator<Item = Entry>) -> Result<u64> {
        let mut entries = entries.into_iter();
        self.append_while(|_| entries.next()).map_err(Error::bug)
    }

    /// Appends the entry, if any, that `make` derives from the chain. Returns the trace's length.
    pub(crate) fn append_with(
        &self,
        make: impl FnOnce(&Chain) -> Option<Entry>,
    ) -> Result<u64, Violation> {
        let mut make = Some(make);
        self.append_while(|chain| make.take()?(chain))
    }

    /// The same for as long as `make` gives entries. They become durable in one step.
    pub(crate) fn append_while(
        &self,
        mut make: impl FnMut(&Chain) -> Option<Entry>,
    ) -> Result<u64, Violation> {
        let mut tip = self.tip.lock();
        while let Some(entry) = make(&tip.chain) {
            let bytes = tip.chain.append(&entry)?;
            tip.unwritten.extend(bytes);
            self.appended.notify_one();
        }
        Ok(tip.chain.end().offset)
    }

    /// What is durable, and so may be revealed.
    pub(crate) fn durable(&self) -> TraceProgress {
        *self.durable.borrow()
    }

    /// Follows [`Self::durable`], for those who need nothing else of the trace.
    pub(crate) fn watch(&self) -> watch::Receiver<TraceProgress> {
        self.durable.subscribe()
    }

    /// Waits until what is durable satisfies `enough`.
    pub(crate) async fn until(&self, enough: impl FnMut(&TraceProgress) -> bool) {
        // It fails only without a sender, and `self` holds that.
        _ = self.durable.subscribe().wait_for(enough).await;
    }

    /// Up to `most` durable bytes from `offset`.
    pub(crate) fn read(&self, offset: u64, most: usize) -> Result<Vec<u8>> {
        let available = self.durable().bytes.saturating_sub(offset);
        self.file.read(offset, available.min(most as u64) as usize)
    }

    /// The start of the trace, to [read back](Self::read_back) all of it.
    pub(crate) fn origin(&self) -> Prefix {
        Prefix::empty(self.file.service)
    }

    /// Checks that the files hold, from `start` on, the durable entries that were appended in
    /// memory. Returns how far that is.
    pub(crate) fn read_back(&self, start: Prefix, pace: &Pace) -> Result<Prefix> {
        let (folder, end) = (&self.file.folder, self.durable().prefix);
        inspect::read_back(&folder.disk.paced(pace), &folder.trace(), start, end).map(|()| end)
    }

    /// Fails if the trace has been removed, replaced or cut short, here or in the mirror.
    pub(crate) fn require_in_place(&self) -> Result<()> {
        self.file.require_in_place()
    }

    /// Bookmarks the end of a trace that is no longer written, if all of it is durable.
    pub(crate) fn bookmark_end(&self) {
        let chain = self.chain(Chain::clone);
        if Prefix::of(&chain) == self.durable().prefix {
            self.file.bookmark(&chain);
        }
    }

    /// What has been appended since the last call, and a copy of the chain if a bookmark is due.
    fn take(&self, bookmarked: TraceProgress) -> (Append, TraceProgress, Option<Chain>) {
        let mut tip = self.tip.lock();
        let (bytes, progress) = (
            std::mem::take(&mut tip.unwritten),
            TraceProgress::of(&tip.chain),
        );
        let due = progress.epochs > bookmarked.epochs
            || progress.entries >= bookmarked.entries + BOOKMARK_INTERVAL;
        let offset = progress.bytes - bytes.len() as u64;
        (
            Append::new(self.file.service, offset, bytes),
            progress,
            due.then(|| tip.chain.clone()),
        )
    }
}

/// Makes appended entries durable, until the service stops.
pub(crate) async fn write(trace: Arc<Trace>, shutdown: Shutdown) -> Result<()> {
    const WHAT: &str = "write the trace";
    let mut bookmarked = trace.durable();
    loop {
        shutdown.unless(trace.appended.notified()).await?;
        let (append, progress, chain) = trace.take(bookmarked);
        if append.bytes.is_empty() {
            continue;
        }
        let next_append = Instant::now() + APPEND_INTERVAL;
        let state = (trace.file.clone(), append);
        let (state, ()) = shutdown
            .persist(WHAT, state, |(file, append)| file.announce(append))
            .await?;
        let ((file, _), ()) = shutdown
            .persist(WHAT, state, |(file, append)| file.apply(append))
            .await?;
        trace.durable.send_replace(progress);
        if let Some(chain) = chain {
            bookmarked = progress;
            let bookmark = move || {
                file.bookmark(&chain);
                Ok(())
            };
            blocking(bookmark).await?;
        }
        shutdown.unless(sleep_until(next_append)).await?;
    }
}
