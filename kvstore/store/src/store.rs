//! The store's life: create, open, transact, cut, checkpoint, close.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::checkpoint::Checkpoint;
use crate::committer::Committer;
use crate::disk::{Disk, FolderLock};
use crate::durable::Durable;
use crate::entry::{Cut, Entry, Key, Position, Progress, Record};
use crate::error::{Error, Result};
use crate::folder::{CHECKPOINT, Folder, HEAD, Name};
use crate::format::Mark;
use crate::growth::Growth;
use crate::index::Index;
use crate::journal::{Appender, Head, JournalReader};
use crate::merge;
use crate::recovery::Recovery;
use crate::snapshot::{self, Snapshot};
use crate::tally::Tally;
use crate::transaction::Transaction;
use crate::writer::Writer;

/// How much a store holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The size of sled's cache, by sled's own count. It takes several times as much memory.
    pub cache_bytes: u64,
    /// The most changed keys held at once while a snapshot is made. If more have changed since
    /// the last one, it takes several passes over the state.
    pub snapshot_keys_per_pass: usize,
    /// No commit raises the number of present records beyond this.
    pub max_records: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache_bytes: 32 << 20,
            snapshot_keys_per_pass: 1 << 18,
            max_records: u64::MAX,
        }
    }
}

/// An open store. Share it in an `Arc`. Dropping it closes it.
///
/// Its methods block the thread, unless they say otherwise.
pub struct Store {
    folder: Folder,
    options: Options,
    committer: Arc<Committer>,
    /// Held while snapshots are made. `None` once the store is closed.
    snapshots: Mutex<Option<Snapshots>>,
    /// Held while a checkpoint is saved.
    saving: Mutex<()>,
    pruning: Arc<Mutex<()>>,
    running: Mutex<Option<(JoinHandle<Result<()>>, FolderLock)>>,
}

/// The snapshots on the disk.
struct Snapshots {
    /// Their cuts. The first is the checkpoint's.
    cuts: BTreeSet<u64>,
    /// Since the checkpoint, once somebody has asked.
    growth: Option<Growth>,
}

impl Store {
    /// The file that says how far the journal was acknowledged.
    pub const HEAD: &str = HEAD;

    /// Makes an empty store in `folder`, which must be new or empty.
    pub fn create(disk: &Disk, folder: &Path) -> Result<()> {
        Self::create_with(disk, folder, std::iter::empty())
    }

    /// Makes a store whose snapshot 0 holds `records`, by rising key. They are stamped as if the
    /// first commit had written them, so that commit must touch none. No audit accepts them.
    #[cfg(feature = "preload")]
    pub fn create_with_unproven_records(
        disk: &Disk,
        folder: &Path,
        records: impl IntoIterator<Item = (Key, Vec<u8>)>,
    ) -> Result<()> {
        use crate::entry::MAX_VALUE_BYTES;
        let mut previous = None;
        let records = records.into_iter().map(|(key, value)| {
            if previous.replace(key) >= Some(key) || value.len() > MAX_VALUE_BYTES {
                return Err(Error::Invalid(format!(
                    "preloaded keys must ascend, and values hold at most {MAX_VALUE_BYTES} bytes"
                )));
            }
            let value = Some(value);
            Ok((key, Record { value, seq: 1 }))
        });
        Self::create_with(disk, folder, records)
    }

    fn create_with(
        disk: &Disk,
        folder: &Path,
        records: impl Iterator<Item = Result<(Key, Record)>>,
    ) -> Result<()> {
        disk.create_dir(folder)?;
        if !disk.list(folder)?.is_empty() {
            let mistake = format!("{folder:?} is not empty; choose a new folder for the store");
            return Err(Error::Invalid(mistake));
        }
        let folder = Folder::new(disk, folder);
        let _lock = folder.lock()?;
        let origin = Mark::origin();
        disk.replace(&folder.snapshot(0), |file| {
            snapshot::write(file, &origin, &[], records)
        })?;
        Checkpoint::write(&folder, &Snapshot::open(&folder, 0)?, |_| Ok(()))?;
        Head::create(&folder, &origin)
    }

    /// Whether `folder` holds a store whose making was finished.
    pub fn exists(disk: &Disk, folder: &Path) -> Result<bool> {
        Ok(disk.exists(&folder.join(HEAD))?)
    }

    /// Whether the two folders hold copies of one store, by their heads.
    pub fn are_copies(disk: &Disk, first: &Path, second: &Path) -> Result<bool> {
        let [first, second] = [first, second].map(|path| Head::read(&Folder::new(disk, path)));
        Ok(first?.store == second?.store)
    }

    /// How far the store in `folder` has acknowledged its journal, whether it is running or not.
    pub fn inspect(disk: &Disk, folder: &Path) -> Result<Progress> {
        Ok(Head::read(&Folder::new(disk, folder))?.progress)
    }

    /// How far the journal of the store in `folder` is pruned, whether it is running or not.
    pub fn inspect_checkpoint(disk: &Disk, folder: &Path) -> Result<Progress> {
        Ok(Checkpoint::open(&Folder::new(disk, folder))?.mark.progress)
    }

    /// Checks every durable byte of a store that is not running, changes none, and says how far it
    /// would reach once opened.
    pub fn verify(disk: &Disk, folder: &Path) -> Result<Progress> {
        Ok(Recovery::read(&Folder::new(disk, folder), |_| {})?
            .end
            .progress)
    }

    /// Locks the folder and recovers from however the last process ended. All that the journal
    /// holds is durable when this returns.
    pub fn open(disk: &Disk, folder: &Path, options: &Options) -> Result<Self> {
        let folder = Folder::new(disk, folder);
        let folder_lock = folder.lock()?;
        let recovery = Recovery::read(&folder, |_| {})?;
        let head = recovery.repair(&folder)?;
        let tally = Tally::of_files(&folder, recovery.end.progress.position)?;
        let index = Index::recover(&folder, &recovery.end, tally, options.cache_bytes)?;
        let appender = Appender::new(folder.clone(), head, &recovery.end)?;
        let committer = Committer::new(recovery.end, index, tally.records, options.max_records);
        let committer = Arc::new(committer);
        let pruning = Arc::new(Mutex::new(()));
        let writer = Writer {
            committer: committer.clone(),
            folder: folder.clone(),
            appender,
            pruning: pruning.clone(),
            cache_bytes: options.cache_bytes,
            end: recovery.end,
        };
        let thread = thread::Builder::new().name("journal".to_owned());
        let thread = thread.spawn(move || writer.run())?;
        let checkpoint = recovery.checkpoint.progress.cuts;
        Ok(Self {
            folder,
            options: options.clone(),
            committer,
            snapshots: Mutex::new(Some(Snapshots {
                cuts: [checkpoint].into(),
                growth: None,
            })),
            saving: Mutex::new(()),
            pruning,
            running: Mutex::new(Some((thread, folder_lock))),
        })
    }

    /// Begins an optimistic transaction. It does not block.
    pub fn begin(&self) -> Transaction {
        Transaction::begin(self.committer.clone(), false)
    }

    /// Begins a transaction that no other can make conflict: the second attempt, after a conflict.
    ///
    /// Protected transactions take turns in the order of their arrival. Optimistic ones go on
    /// meanwhile, and conflict if they would change what the protected one has read. Commit or
    /// drop it promptly, and never wait for another transaction while you hold it.
    pub fn begin_protected(&self) -> Transaction {
        Transaction::begin(self.committer.clone(), true)
    }

    /// Ends the epoch. `payload` gets the cut's number and its last `seq`. It runs inside the one
    /// committer, and must not call the store.
    pub fn cut(&self, payload: impl FnOnce(u64, u64) -> Vec<u8>) -> Result<(Position, Cut)> {
        let mut state = self.committer.enter()?;
        let (number, seq) = (state.progress().cuts + 1, state.progress().seq);
        let cut = Cut {
            number,
            seq,
            payload: payload(number, seq),
        };
        let position = self.committer.push(&mut state, &Entry::Cut(cut.clone()))?;
        Ok((position, cut))
    }

    /// Ends once `position` is durable, which may lie in the future. It does not block.
    ///
    /// It ends with an error while the journal cannot be written. That does not undo the entry,
    /// which becomes durable when the disk recovers, or may be lost if the process dies first.
    pub fn durable(&self, position: Position) -> Durable {
        Durable::new(self.committer.watermark.clone(), position)
    }

    /// What is durable, and so may be revealed. It does not block.
    pub fn progress(&self) -> Progress {
        self.committer.watermark.progress()
    }

    /// What is committed, whether durable or not. Never reveal it.
    pub fn pending_progress(&self) -> Progress {
        self.committer.state().progress()
    }

    /// How many records are present, counting commits that are not durable yet.
    pub fn records(&self) -> u64 {
        self.committer.state().records
    }

    /// When the latest checkpoint was saved, by its file's time.
    pub fn checkpoint_time(&self) -> Result<SystemTime> {
        Ok(self.folder.file(CHECKPOINT).metadata()?.modified()?)
    }

    /// Why commits are refused at present, if they are.
    pub fn health(&self) -> Result<()> {
        self.committer.health(&self.committer.state())
    }

    /// Reads the journal from just after commit `seq`, or from just after the checkpoint's cut if
    /// that is later. Save no checkpoint beyond a reader that you still need.
    pub fn journal_after(&self, seq: u64) -> Result<JournalReader> {
        let _no_pruning = self.pruning.lock();
        let start = Checkpoint::open(&self.folder)?.mark;
        JournalReader::new(&self.folder, self.committer.watermark.clone(), start, seq)
    }

    /// The records at a cut, which must not lie before the checkpoint's. The first call waits for
    /// the cut to be durable and writes the snapshot, while requests go on. It writes none for the
    /// cuts that it passes.
    pub fn snapshot(&self, cut: u64) -> Result<Snapshot> {
        self.wait_for_cut(cut)?;
        let mut snapshots = self.snapshots.lock();
        let snapshots = snapshots.as_mut().ok_or(Error::Closed)?;
        let pruned = || Error::Invalid(format!("the snapshot at cut {cut} is pruned"));
        let nearest = *(snapshots.cuts.range(..=cut).next_back()).ok_or_else(pruned)?;
        let mut snapshot = Snapshot::open(&self.folder, nearest)?;
        if nearest < cut {
            let keys_per_pass = self.options.snapshot_keys_per_pass;
            snapshot = merge::up_to(&self.folder, &snapshot, cut, keys_per_pass)?;
            snapshots.cuts.insert(cut);
        }
        Ok(snapshot)
    }

    /// Whether the journal from the checkpoint through `cut` takes more room than the checkpoint
    /// and its snapshot. Each epoch's file counts as 4 KiB at least, and is looked at once.
    ///
    /// A caller that saves a checkpoint only then writes snapshots in proportion to the journal,
    /// however short its epochs are.
    pub fn outgrows_snapshot(&self, cut: u64) -> Result<bool> {
        self.wait_for_cut(cut)?;
        let _not_saving = self.saving.lock();
        let mut snapshots = self.snapshots.lock();
        let growth = match &mut snapshots.as_mut().ok_or(Error::Closed)?.growth {
            Some(growth) => growth,
            unknown => unknown.insert(Growth::new(&self.folder)?),
        };
        growth.outgrows(&self.folder, cut)
    }

    fn wait_for_cut(&self, cut: u64) -> Result<()> {
        let pending = self.pending_progress();
        if cut > pending.cuts {
            return Err(Error::Invalid(format!("there is no cut {cut} yet")));
        }
        if cut > self.progress().cuts {
            self.durable(pending.position).wait()?;
        }
        Ok(())
    }

    /// Makes `cut` the point that recovery starts from, together with what `data` writes, in one
    /// atomic step. Then prunes the journal through that cut, and the snapshots before it. What
    /// takes their place is read back first, in the mirror too.
    ///
    /// Call it once the epoch's close is durable. After an error it may be called again.
    pub fn save_checkpoint(
        &self,
        cut: u64,
        data: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
    ) -> Result<()> {
        let _saving = self.saving.lock();
        let (snapshot, disk) = (self.snapshot(cut)?, &self.folder.disk);
        let copies = || {
            let paths = disk.copies(&self.folder.path);
            paths.map(|path| Folder::new(disk, &path))
        };
        copies().try_for_each(|copy| Snapshot::open(&copy, cut)?.verify())?;
        Checkpoint::write(&self.folder, &snapshot, data)?;
        for copy in copies() {
            let saved = Checkpoint::open(&copy)?;
            saved.verify()?;
            saved.snapshot(&copy)?;
        }
        if let Some(snapshots) = self.snapshots.lock().as_mut() {
            snapshots.cuts.retain(|number| *number >= cut);
            snapshots.growth = None;
        }
        let _pruning = self.pruning.lock();
        self.folder.remove_where(|name| match name {
            Name::Journal(epoch) => epoch <= cut,
            Name::Snapshot(number) => number < cut,
            Name::Unfinished | Name::Other => false,
        })
    }

    /// The latest checkpoint.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        Checkpoint::open(&self.folder)
    }

    /// Syncs what is pending, stops the writer thread and unlocks the folder and its mirror. An
    /// error means that entries which were not yet durable may be lost. Closing again does nothing.
    pub fn close(&self) -> Result<()> {
        let mut running = self.running.lock();
        let Some((thread, _unlocked_last)) = running.take() else {
            return Ok(());
        };
        self.committer.state().closing = true;
        self.committer.work.notify_one();
        let stopped = thread.join().unwrap_or(Err(Error::Closed));
        let _not_saving = self.saving.lock();
        *self.snapshots.lock() = None;
        self.folder.disk.unlock_mirror();
        stopped
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!(%error, "the store closed with unacknowledged entries not written");
        }
    }
}
