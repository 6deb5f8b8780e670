//! Reading a stored trace, without writing or locking anything.
//!
//! Its entries have no checksums of their own. The bookmark's head covers all before it, a close
//! or a seal all before it, and what follows these is verified and held against the journal.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use sumac_kvstore::{Disk, Progress, Store};
use sumac_trace::internal::{Chain, Entry, Executed, Prefix, Replay};
use sumac_trace::{Charter, ServiceId, TraceError};

use super::bookmark::Bookmark;
use super::closes;
use super::pending::Append;
use crate::journal::Journalled;
use crate::moves::Moves;
use crate::prf::Prf;
use crate::{Error, Folder, Result, identity};

/// A trace whose every byte has been checked, but for what only the journal can confirm.
pub(crate) struct Inspection {
    pub(crate) chain: Chain,
    /// The damage that [`TraceFile::recover`](super::TraceFile::recover) and a new bookmark mend.
    pub(crate) spare: Vec<Error>,
    pub(super) announced: Option<Append>,
    unproven: Unproven,
}

/// By `seq`, the offset and the entry of each request whose response neither a proof nor a checksum
/// covers.
type Unproven = BTreeMap<u64, (u64, Executed)>;

impl Inspection {
    /// Reads all of the folder's trace, which must be that of `service` if that is known.
    pub(crate) fn of(folder: &Folder, service: Option<ServiceId>) -> Result<Self> {
        let (path, mut spare) = (folder.trace(), Vec::new());
        // A running service writes these in the other order.
        let closes = set_aside(closes::read(folder, service), &mut spare)?;
        let bookmark = set_aside(own_bookmark(folder, service), &mut spare)?;
        let announced = set_aside(Append::announced(folder, service), &mut spare)?;
        let trace = folder.disk.open_read(&path)?;

        let (size, none) = (trace.size()?, Append::default());
        let append = announced.as_ref().unwrap_or(&none);
        if size < append.offset {
            let (had, by) = (append.offset, folder.pending_trace());
            let detail = format!("it has {size} bytes, and by {by:?} once had {had}");
            return Err(Error::damaged(&path, detail));
        }
        let mut held = vec![0; append.bytes.len()];
        let count = trace.read_at(append.offset, &mut held)?;
        let marked = bookmark.as_ref().map_or(0, |chain| chain.end().offset);
        let differs = !append.bytes.starts_with(&held[..count]) || size < marked;
        let read = |start| {
            append
                .over(&trace, start)
                .take(size.max(append.end()).saturating_sub(start))
        };

        let replayed = replay_checked(&path, read, bookmark, service).and_then(|found| {
            let end = found.0.end().offset;
            if end < append.end() {
                let detail = format!("the entry at byte {end} has no end");
                return Err(Error::damaged(&path, detail));
            }
            Ok(found)
        });
        let disagrees = || format!("its end is not what {:?} holds", folder.pending_trace());
        let (chain, unproven) = replayed.map_err(|error| match error {
            Error::Store(sumac_kvstore::Error::Damaged { path, detail }) if differs => {
                Error::damaged(&path, format!("{detail}, and {}", disagrees()))
            }
            error => error,
        })?;
        if let Some(epoch) = closes.filter(|epoch| chain.epochs() < *epoch) {
            let detail = format!("it lacks the close of epoch {epoch}");
            return Err(Error::damaged(&path, detail));
        }
        spare.extend(differs.then(|| Error::damaged(&path, disagrees())));
        Ok(Self {
            chain,
            spare,
            announced,
            unproven,
        })
    }

    /// The trace is written from the journal, and the journal is pruned only behind a durable close.
    /// `pruned` is the epoch of the checkpoint, from before the trace was read.
    pub(crate) fn hold_against_journal(&self, folder: &Folder, pruned: u64) -> Result<()> {
        let (chain, store) = (&self.chain, folder.store());
        let cuts = chain.next_cut().epoch - 1;
        let is_behind = |journal: Progress| chain.executed() > journal.seq || cuts > journal.cuts;
        let mut journal = Store::inspect(&folder.disk, &store)?;
        if is_behind(journal) {
            // The head's newer slot may be the damaged part.
            journal = Store::verify(&folder.disk, &store)?;
        }
        if is_behind(journal) {
            let detail = format!(
                "it has {} requests and {cuts} cuts, the journal {} and {}",
                chain.executed(),
                journal.seq,
                journal.cuts
            );
            let path = folder.trace();
            return Err(Error::Stale { path, detail });
        } else if chain.epochs() < pruned {
            let detail = format!("it lacks the close of epoch {pruned}");
            return Err(Error::damaged(&folder.trace(), detail));
        }
        self.confirm_requests(folder, &store)
    }

    /// Holds the unproven requests against the journal in `store`, which must not end before them.
    pub(crate) fn confirm_requests(&self, folder: &Folder, store: &Path) -> Result<()> {
        let (last, mut changed) = (self.unproven.keys().next_back(), None);
        // A secret that is lost or foreign is damage of its own, and says nothing of the trace.
        let prf = match identity::service(folder).and_then(|_| folder.blinding_secret()) {
            Err(error) if error.is_transient() => return Err(error),
            secret => secret
                .ok()
                .map(|secret| Prf::new(&secret, self.chain.service())),
        };
        let layout = &self.chain.charter().release().schema().layout;
        let confirms = |found: Journalled, traced: &Executed| {
            let (points, moves) = (traced.points, |prf| Moves::of(&found, layout, prf).point());
            *traced
                == Executed {
                    points,
                    ..found.entry()
                }
                && (points.zip(prf.as_ref())).is_none_or(|(points, prf)| points.moves == moves(prf))
        };
        sumac_kvstore::read_commits(&folder.disk, store, *last.unwrap_or(&0), |commit| {
            if let Some((offset, traced)) = self.unproven.get(&commit.seq)
                && !Journalled::of(commit).is_ok_and(|found| confirms(found, traced))
            {
                changed.get_or_insert((commit.seq, offset));
            }
        })?;
        changed.map_or(Ok(()), |(seq, offset)| {
            let detail = format!("request {seq}, at byte {offset}, is not as the journal has it");
            Err(Error::damaged(&folder.trace(), detail))
        })
    }
}

/// Moves damage to `spare`, for a file that a start can do without.
fn set_aside<T>(read: Result<Option<T>>, spare: &mut Vec<Error>) -> Result<Option<T>> {
    match read {
        Err(error @ Error::Store(sumac_kvstore::Error::Damaged { .. })) => {
            spare.push(error);
            Ok(None)
        }
        read => read,
    }
}

fn own_bookmark(folder: &Folder, service: Option<ServiceId>) -> Result<Option<Chain>> {
    match (Bookmark::read(folder)?, service) {
        (Some(found), Some(service)) if found.chain.service() != service => Err(Error::damaged(
            &folder.bookmark(),
            "it is another service's",
        )),
        (found, _) => Ok(found.map(|found| found.chain)),
    }
}

fn replay_checked<R: Read>(
    path: &Path,
    read: impl Fn(u64) -> R,
    bookmark: Option<Chain>,
    service: Option<ServiceId>,
) -> Result<(Chain, Unproven)> {
    let replay = match bookmark {
        Some(chain) => {
            let (start, end) = (Prefix::empty(chain.service()), Prefix::of(&chain));
            require_unchanged(path, read(0), start, end)?;
            Ok(Replay::resume(read(end.bytes), chain))
        }
        None => Replay::open(read(0), service),
    };
    let mut unproven = BTreeMap::new();
    let finish = |replay: Replay<R>| {
        replay.finish_checked(|chain, step| match step.entry {
            Entry::Request(executed) => {
                _ = unproven.insert(executed.seq.get(), (step.at.offset, executed))
            }
            _ => unproven = unproven.split_off(&(chain.proven() + 1)),
        })
    };
    let chain = replay
        .and_then(finish)
        .map_err(|error| unreadable(path, error))?;
    Ok((chain, unproven))
}

fn require_unchanged(path: &Path, input: impl Read, start: Prefix, end: Prefix) -> Result<()> {
    start.leads_to(input, end)?.map_err(|whole| {
        let detail = format!(
            "it is changed or cut short between bytes {whole} and {}",
            end.bytes
        );
        Error::damaged(path, detail)
    })
}

/// Checks that the trace at `path`, and the mirror's, hold the bytes that led from `start` to `end`.
pub(super) fn read_back(disk: &Disk, path: &Path, start: Prefix, end: Prefix) -> Result<()> {
    disk.copies(path).try_for_each(|path| {
        let trace = disk.require(&path)?;
        require_unchanged(&path, trace.reader(start.bytes), start, end)
    })
}

fn unreadable(path: &Path, error: TraceError) -> Error {
    match error {
        TraceError::Io(error) => error.into(),
        TraceError::NoGenesis => Error::damaged(path, "it ends before its genesis does"),
        error => Error::damaged(path, error),
    }
}

/// The state after the trace's last whole entry. It is quick, since it takes the bookmark's word.
pub(crate) fn replay(folder: &Folder) -> Result<Chain> {
    let (bookmark, path) = (Bookmark::read(folder), folder.trace());
    let trace = folder.disk.require(&path)?;
    let replay = match bookmark {
        Ok(Some(found)) if found.fits(&trace)? => Ok(Replay::resume(
            trace.reader(found.chain.end().offset),
            found.chain,
        )),
        Ok(Some(_)) => {
            let detail = format!("it does not hold what {:?} says", folder.bookmark());
            return Err(Error::damaged(&path, detail));
        }
        _ => Replay::open(trace.reader(0), None),
    };
    replay
        .and_then(Replay::finish)
        .map_err(|error| unreadable(&path, error))
}

/// The genesis and the amendments, as a folder's trace has them.
pub fn read_charter(folder: &Folder) -> Result<Charter> {
    Ok(replay(folder)?.charter().clone())
}
