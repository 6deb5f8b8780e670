//! The one thread that writes: it syncs the journal in groups, and keeps sled in step.
//!
//! A failing disk undoes nothing. The thread keeps its group and tries again, and new commits are
//! refused until it succeeds. So within one process a `seq` is never given out twice.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::committer::Committer;
use crate::entry::Key;
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::format::Mark;
use crate::index::Index;
use crate::journal::{Appender, Queue};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// While commits overlap, groups start at least this far apart, so that more of them share the
/// cost of each sync. A lone client never waits for it.
const GROUP_INTERVAL: Duration = Duration::from_millis(5);
/// How many absent records are looked at between two groups.
const ERASE_STEP: usize = 256;
/// How often an idle writer looks whether its files are still in place.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_KEY: Key = [0; 32];

pub(crate) struct Writer {
    pub(crate) committer: Arc<Committer>,
    pub(crate) folder: Folder,
    pub(crate) appender: Appender,
    /// Held by whoever must not have files pruned under them.
    pub(crate) pruning: Arc<Mutex<()>>,
    pub(crate) cache_bytes: u64,
    /// The end of what is durable.
    pub(crate) end: Mark,
}

enum Task {
    Append(Queue),
    Rebuild,
    Erase(Key),
    Watch,
    Stop,
}

impl Writer {
    /// Runs until the store is closed. An error means that queued entries may be lost.
    pub(crate) fn run(mut self) -> Result<()> {
        let mut erase_from = Some(FIRST_KEY);
        let mut has_just_erased = false;
        loop {
            // Erasing takes turns with appending, so that neither starves.
            let task = self.next_task(erase_from, has_just_erased);
            has_just_erased = matches!(task, Task::Erase(_));
            match task {
                Task::Append(group) => {
                    if group.end.epoch() > self.end.epoch() {
                        erase_from = erase_from.or(Some(FIRST_KEY));
                    }
                    let (started, seq) = (Instant::now(), self.end.progress.seq);
                    self.append(group)?;
                    self.update_index();
                    if self.end.progress.seq > seq + 1 {
                        std::thread::sleep(GROUP_INTERVAL.saturating_sub(started.elapsed()));
                    }
                }
                Task::Rebuild => self.rebuild()?,
                Task::Erase(from) => {
                    let cut_seq = self.end.progress.cut_seq;
                    let erase = |index: &Index| index.erase(&from, cut_seq, ERASE_STEP);
                    erase_from = self.with_index(erase).flatten();
                }
                Task::Watch => {
                    if let Err(error) = self.appender.require_in_place(&self.end)
                        && !error.is_transient()
                    {
                        return Err(self.give_up(error));
                    }
                }
                Task::Stop => {
                    self.close_index();
                    return Ok(());
                }
            }
        }
    }

    fn next_task(&self, erase_from: Option<Key>, has_just_erased: bool) -> Task {
        let mut state = self.committer.state();
        loop {
            let has_entries = !state.queue.is_empty();
            match erase_from {
                Some(from) if !(state.closing || has_entries && has_just_erased) => {
                    return Task::Erase(from);
                }
                _ if has_entries => {
                    state.writing_records = Arc::new(std::mem::take(&mut state.queued_records));
                    self.committer.room.notify_all();
                    return Task::Append(state.queue.take());
                }
                _ if state.closing => return Task::Stop,
                _ if state.index.is_err() => return Task::Rebuild,
                _ => {
                    let wait = self.committer.work.wait_for(&mut state, WATCH_INTERVAL);
                    if wait.timed_out() {
                        return Task::Watch;
                    }
                }
            }
        }
    }

    fn append(&mut self, mut group: Queue) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        while let Err(error) = self.appender.append(&mut group) {
            if !error.is_transient() {
                return Err(self.give_up(error));
            } else if pause == FIRST_PAUSE {
                tracing::error!(%error, "refusing requests until the journal can be written");
            }
            self.committer.watermark.fail(error.clone());
            if !self.pause(&mut pause) {
                return Err(error);
            }
        }
        if pause != FIRST_PAUSE {
            tracing::info!("the journal can be written again");
        }
        self.end = group.end;
        self.committer.watermark.advance(self.end.progress);
        Ok(())
    }

    /// No retry mends damage, so `error` is the store's last word.
    fn give_up(&self, error: Error) -> Error {
        self.committer.watermark.fail(error.clone());
        error
    }

    fn update_index(&self) {
        let records = self.committer.state().writing_records.clone();
        self.with_index(|index| {
            records
                .iter()
                .try_for_each(|(k, record)| index.put(k, record))
        });
        self.committer.state().writing_records = Arc::default();
    }

    /// Runs `write` on the index if there is one. After an error sled fails until it is opened
    /// again, so then it is given up.
    fn with_index<T>(&self, write: impl FnOnce(&Index) -> Result<T>) -> Option<T> {
        let index = self.committer.state().index.clone().ok()?;
        write(&index)
            .inspect_err(|error| self.committer.report(&mut self.committer.state(), error))
            .ok()
    }

    /// Nothing is committed while there is no index, so the journal's end stands still.
    fn rebuild(&self) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        while self.pause(&mut pause) {
            let no_pruning = self.pruning.lock();
            let index = Index::rebuild(&self.folder, self.end.progress.position, self.cache_bytes);
            drop(no_pruning);
            let failure = index.as_ref().err().cloned();
            self.committer.state().index = index.map(Arc::new);
            match failure {
                None => {
                    tracing::info!("sled is rebuilt");
                    break;
                }
                Some(error) if !error.is_transient() => return Err(self.give_up(error)),
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Sleeps before another attempt, longer each time. False if the store is closing.
    fn pause(&self, pause: &mut Duration) -> bool {
        let until = Instant::now() + *pause;
        *pause = LONGEST_PAUSE.min(*pause * 2);
        let mut state = self.committer.state();
        self.committer.room.notify_all();
        if state.closing {
            return false;
        }
        while !state.closing
            && let Some(left) = until.checked_duration_since(Instant::now())
        {
            self.committer.work.wait_for(&mut state, left);
        }
        true
    }

    /// Without the marker of a clean stop the next start is slower, and nothing is lost.
    fn close_index(&self) {
        let index = std::mem::replace(&mut self.committer.state().index, Err(Error::Closed));
        if let Some(index) = index.ok().and_then(Arc::into_inner)
            && let Err(error) = index.close_cleanly(&self.folder, &self.end)
        {
            tracing::warn!(%error, "sled will be rebuilt at the next start");
        }
    }
}

impl Drop for Writer {
    /// Also runs if the thread panics, so that nobody waits for it for ever.
    fn drop(&mut self) {
        let failure = self.committer.watermark.health().err();
        let cause = failure.filter(|error| !error.is_transient());
        let cause = cause.unwrap_or(Error::Closed);
        self.committer.watermark.fail(cause.clone());
        let mut state = self.committer.state();
        (state.closing, state.index) = (true, Err(cause));
        self.committer.room.notify_all();
    }
}
