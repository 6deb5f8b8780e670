//! How a service runs, and its limits. `docs/operations.md` explains each.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use sumac_client::Endpoint;
use sumac_kvstore::Disk;
use sumac_trace::internal::MAX_UNPROVEN;

use crate::{Error, Result};

/// The most leaves in a request's arguments. No schema has a method with more.
pub(crate) const MAX_ARGUMENT_LEAVES: usize = 512;
/// The most ordered streams at once.
pub(crate) const MAX_ORDERED_STREAMS: usize = 1024;
/// The most readers of the trace at once.
pub(crate) const MAX_TRACE_READERS: usize = 256;
/// The most signed reads that wait for a thread. With the followers, they leave submitters calls.
pub(crate) const MAX_QUEUED_READS: usize = 1024;
/// The most callers who wait for their history at once.
pub(crate) const MAX_FOLLOWERS: usize = 4096;
/// The longest that each may wait, in seconds.
pub(crate) const MAX_HISTORY_WAIT: u8 = 30;
/// For how many positions past a request's expiry its reply is still given.
pub(crate) const REPLY_RETENTION: u64 = 1 << 18;
/// The longest that a request may be made to wait for its batch to fill.
const MAX_BATCH_WAIT: Duration = Duration::from_secs(3600);
/// How long an ordered stream may stay open without sending anything.
pub(crate) const STREAM_IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long an ordered stream is slowed down, for want of room, before it is refused.
pub(crate) const STREAM_PATIENCE: Duration = Duration::from_secs(2);
/// How long admission stays paused for the governor's signature, once the epoch is closed.
pub(crate) const GOVERNOR_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest that may be asked for in its place, for a governor on another machine.
pub const MAX_GOVERNOR_WAIT: Duration = Duration::from_secs(3600);

/// The limits that an operator may set.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The most requests that are executed and not yet proven.
    pub backlog: u64,
    /// The requests a second that one caller may keep up, or 0 for any number.
    pub caller_rate: u32,
    /// The requests that one caller may send at once, ahead of its rate.
    pub caller_burst: u32,
    /// The most records. Every audit proves them all again.
    pub records: u64,
}

impl Limits {
    /// The limits unless others are set.
    pub const DEFAULT: Self = Self {
        backlog: 20_000,
        caller_rate: 2_000,
        caller_burst: 20_000,
        records: 100_000_000,
    };
}

/// Which mirror a service writes. Its folder remembers the choice.
#[derive(Clone, Debug, Default)]
pub enum MirrorChoice {
    /// The one that it had last, if any.
    #[default]
    Remembered,
    /// This folder, which is new, empty, or an earlier mirror of the service.
    At(PathBuf),
    /// None from now on.
    Without,
}

/// A registry, as a service's folder remembers it.
#[derive(Clone, Debug)]
pub struct RegistryLink {
    /// Its server.
    pub url: String,
    /// The text of its policy.
    pub policy: String,
}

/// Where a service publishes its closes. Its folder remembers the choice.
#[derive(Clone, Debug, Default)]
pub enum RegistryChoice {
    /// Where it did last, if anywhere.
    #[default]
    Remembered,
    /// Here. A genesis that names a registry allows no other.
    At(RegistryLink),
    /// Nowhere from now on.
    Without,
}

/// What a registry's server asks of its clients. No folder remembers it.
#[derive(Clone, Default)]
pub struct RegistryAccess {
    /// The token for updates.
    pub token: Option<String>,
    /// The certificate authorities to trust in place of the system's, in PEM.
    pub ca: Option<Vec<u8>>,
}

impl RegistryAccess {
    /// The server at `url`.
    pub fn endpoint(&self, url: &str) -> Endpoint {
        let endpoint = self.token.iter().fold(Endpoint::new(url), Endpoint::token);
        self.ca.iter().cloned().fold(endpoint, Endpoint::ca_pem)
    }
}

impl std::fmt::Debug for RegistryAccess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("RegistryAccess")
    }
}

/// Whether a service keeps history. Its folder remembers the choice.
#[derive(Clone, Copy, Debug, Default)]
pub enum HistoryChoice {
    /// As it did last.
    #[default]
    Remembered,
    /// It does, of at least so many of the latest requests, or of all if that is 0. With no number,
    /// of as many as before, or of all.
    Keep(Option<u64>),
    /// It does not, and what it has kept is deleted.
    Erase,
}

/// Under Groth16, the time from one audit to the next. Under Spartan, how long a request waits for
/// its cut; there an epoch is also cut whenever half the backlog's bound is waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditInterval {
    /// The backend's own.
    Default,
    /// This long.
    Every(Duration),
    /// Time alone never cuts an epoch.
    Never,
}

impl AuditInterval {
    pub(crate) fn or(self, default: Duration) -> Option<Duration> {
        match self {
            Self::Default => Some(default),
            Self::Every(interval) => Some(interval),
            Self::Never => None,
        }
    }
}

/// How a service runs. The default listens on a free port of loopback, open to all who reach it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where all durable reads and writes go.
    pub disk: Disk,
    /// The store's own options.
    pub store: sumac_kvstore::Options,
    /// The second folder that gets everything before it is acknowledged.
    pub mirror: MirrorChoice,
    /// Whether callers can read their requests again.
    pub history: HistoryChoice,
    /// Where it publishes its closes.
    pub registry: RegistryChoice,
    /// How it is let in there.
    pub registry_access: RegistryAccess,
    /// Copies of the trace. The service does not start if one holds anything that it lacks.
    pub not_behind: Vec<PathBuf>,
    /// Where the public service listens, and who may submit to it.
    pub server: sumac_server::Options,
    /// Whether to serve the operator's calls, and name their port in the folder's `endpoint` file.
    pub operator_calls: bool,
    /// How long a request waits for others to fill its batch, under Groth16.
    pub batch_wait: Duration,
    /// When an epoch is cut without anyone asking for it.
    pub audit_interval: AuditInterval,
    /// The pause before each pass of the scrub, which reads every file. `None`: no scrub.
    pub scrub_interval: Option<Duration>,
    /// How many bytes a second the scrub reads.
    pub scrub_rate: NonZero<u64>,
    /// The largest jump of the machine's clock that is followed unasked. `None`: any.
    pub max_clock_jump: Option<Duration>,
    /// Seconds that are added to the machine's clock. Tests move the time with it.
    pub clock_offset: Arc<AtomicI64>,
    /// The limits.
    pub limits: Limits,
}

impl Options {
    /// The default of [`Self::batch_wait`].
    pub const BATCH_WAIT: Duration = Duration::from_millis(10);
    /// What [`AuditInterval::Default`] means under Groth16.
    pub(crate) const GROTH16_AUDIT_INTERVAL: Duration = Duration::from_secs(600);
    /// What it means under Spartan, unless the scans are slow.
    pub const SPARTAN_AUDIT_INTERVAL: Duration = Duration::from_secs(2);
    /// The default of [`Self::scrub_interval`].
    pub const SCRUB_INTERVAL: Duration = Duration::from_secs(30);
    /// The default of [`Self::scrub_rate`].
    pub const SCRUB_RATE: NonZero<u64> = NonZero::new(4 << 20).unwrap();
    /// The default of [`Self::max_clock_jump`]. It is less than a wrong time zone makes.
    pub const MAX_CLOCK_JUMP: Duration = Duration::from_secs(3000);

    pub(crate) fn check(&self) -> Result<()> {
        let require = |holds: bool, what: String| holds.then_some(()).ok_or(Error::Invalid(what));
        self.server.check()?;
        require(
            (1..=MAX_UNPROVEN as u64).contains(&self.limits.backlog),
            format!("the backlog is from 1 to {MAX_UNPROVEN} requests: verifiers hold no more"),
        )?;
        require(
            self.batch_wait <= MAX_BATCH_WAIT,
            format!("a batch waits at most {} seconds", MAX_BATCH_WAIT.as_secs()),
        )
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            disk: Disk::real(),
            store: sumac_kvstore::Options::default(),
            mirror: MirrorChoice::default(),
            history: HistoryChoice::default(),
            registry: RegistryChoice::default(),
            registry_access: RegistryAccess::default(),
            not_behind: Vec::new(),
            server: sumac_server::Options::default(),
            operator_calls: true,
            batch_wait: Self::BATCH_WAIT,
            audit_interval: AuditInterval::Default,
            scrub_interval: Some(Self::SCRUB_INTERVAL),
            scrub_rate: Self::SCRUB_RATE,
            max_clock_jump: Some(Self::MAX_CLOCK_JUMP),
            clock_offset: Arc::default(),
            limits: Limits::DEFAULT,
        }
    }
}
