//! Sumac's durable store: records in sled, a synced journal, cuts and snapshots.
//!
//! This crate is internal to Sumac, and its interface may change in any release. It knows nothing
//! of proofs: keys, values and payloads are bytes.
//!
//! Start at [`Store`]. A [`Transaction`] reads without locks. One committer validates it, gives it
//! a `seq` and queues its journal entry; one writer thread syncs the queue in groups. The journal
//! and the snapshot at the last checkpoint are the truth. sled is only an index of them, which is
//! rebuilt whenever there is any doubt about it.
//!
//! All durable I/O goes through [`Disk`], which can also write to a [`Mirror`]. With the feature
//! `simulation`, tests get a disk that injects faults.

mod backup;
mod check;
mod checkpoint;
mod committer;
mod disk;
mod durable;
mod entry;
mod error;
mod folder;
mod format;
mod growth;
mod index;
mod journal;
mod merge;
mod mirror;
mod recovery;
mod scan;
pub mod secret_file;
mod snapshot;
mod store;
mod tail;
mod tally;
mod ticket_lock;
mod transaction;
mod whole;
mod writer;

pub use backup::back_up;
pub use check::{Findings, check, read_commits};
pub use checkpoint::Checkpoint;
#[cfg(feature = "simulation")]
pub use disk::simulation::{Fault, FaultKind, Operation, Simulation};
pub use disk::{Disk, DiskFile, FolderLock, Pace, if_found};
pub use durable::Durable;
pub use entry::{
    Change, Commit, Cut, Direction, Entry, Key, MAX_PAYLOAD_BYTES, MAX_TOUCHED_KEYS,
    MAX_VALUE_BYTES, Position, Progress, Record,
};
pub use error::{CommitError, Error, Result};
pub use folder::lock_folder;
pub use format::{Frame, put_frame};
pub use journal::JournalReader;
pub use mirror::Mirror;
pub use scan::scan;
pub use snapshot::{Records, Snapshot};
pub use store::{Options, Store};
pub use tail::Tail;
pub use transaction::Transaction;
pub use whole::{BACKUP_MARKER, discard_unfinished, make_whole, require_whole};
