//! How a registry runs, and its limits. `docs/registry.md` explains each.

use std::time::Duration;

use sumac_kvstore::Disk;

/// The most bytes in one message from a client: the largest update, and a little more.
pub(crate) const MAX_MESSAGE_BYTES: usize = 80 << 10;
/// The most updates in one call.
pub(crate) const MAX_PUT: usize = 256;
/// The most calls whose updates wait for a thread.
pub(crate) const MAX_QUEUED_CALLS: usize = 4096;
/// A commit with this many bytes of updates closes at once, and one with twice as many takes no more.
pub(crate) const FULL_COMMIT_BYTES: usize = 32 << 20;
/// How many updates that are no entry's last still get their promise again.
pub(crate) const MAX_REMEMBERED: usize = 1 << 20;
/// The most questions in one call.
pub(crate) const MAX_QUESTIONS: usize = 64;
/// An answer ends with the step or the part that takes it past this.
pub(crate) const ANSWER_BYTES: usize = 256 << 10;
/// The longest that a reader may wait for a commit in one call.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(20);

/// The limits that an operator may set.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The most entries. All of them lie in memory.
    pub entries: u32,
    /// The most entries whose making one key may approve.
    pub writer_entries: u32,
    /// The updates a second that one key may keep up, or 0 for any number.
    pub writer_rate: u32,
    /// The updates that one key may send at once, ahead of its rate.
    pub writer_burst: u32,
}

impl Limits {
    /// The limits unless others are set.
    pub const DEFAULT: Self = Self {
        entries: 10_000_000,
        writer_entries: 10_000,
        writer_rate: 1_000,
        writer_burst: 10_000,
    };
    /// The highest that [`Self::entries`] may be.
    pub(crate) const MAX_ENTRIES: u32 = 1 << 30;
}

/// How a registry runs. The default listens on a free port of loopback, open to all who reach it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where all durable reads and writes go.
    pub disk: Disk,
    /// Where it listens, and who may send updates.
    pub server: sumac_server::Options,
    /// The least time from one commit to the next.
    pub commit_interval: Duration,
    /// How often an unchanged checkpoint goes to the witnesses again, for fresh timestamps.
    pub renewal: Duration,
    /// The limits.
    pub limits: Limits,
}

impl Options {
    /// The default of [`Self::commit_interval`].
    pub const COMMIT_INTERVAL: Duration = Duration::from_secs(10);
}

impl Default for Options {
    fn default() -> Self {
        Self {
            disk: Disk::real(),
            server: sumac_server::Options::default(),
            commit_interval: Self::COMMIT_INTERVAL,
            renewal: Duration::from_secs(60),
            limits: Limits::DEFAULT,
        }
    }
}
