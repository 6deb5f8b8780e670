//! How a service runs, and its limits. `docs/operations.md` explains each.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use sumac_kvstore::Disk;
use sumac_trace::internal::MAX_UNPROVEN;

use crate::grpc::{Tls, Tokens};
use crate::{Error, MirrorChoice, Result};

/// The most leaves in a request's arguments. No schema has a method with more.
pub(crate) const MAX_ARGUMENT_LEAVES: usize = 512;
/// The most bytes in one message from a client. The largest request takes 18 KiB.
pub(crate) const MAX_MESSAGE_BYTES: usize = 32 << 10;
/// The most bytes in the headers of one call.
pub(crate) const MAX_HEADER_BYTES: u32 = 16 << 10;
/// The most calls at once on one connection. HTTP/2 makes further ones wait in the client.
pub(crate) const MAX_CALLS_PER_CONNECTION: u32 = 256;
/// The most calls at once, over all connections.
pub(crate) const MAX_OPEN_CALLS: usize = 8192;
/// The most ordered streams at once.
pub(crate) const MAX_ORDERED_STREAMS: usize = 1024;
/// The most readers of the trace at once.
pub(crate) const MAX_TRACE_READERS: usize = 256;
/// The most callers whose rate is tracked at once.
pub(crate) const MAX_TRACKED_CALLERS: usize = 100_000;
/// For how many positions past a request's expiry its reply is still given.
pub(crate) const REPLY_RETENTION: u64 = 1 << 18;
/// The longest that a request may be made to wait for its batch to fill.
const MAX_BATCH_WAIT: Duration = Duration::from_secs(3600);
/// How long a peer may take over a TLS handshake, or to answer a ping.
pub(crate) const PEER_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a peer may send nothing at all. One that is alive answers pings well within it.
pub(crate) const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a call may take from its headers to the start of its answer.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// How long an ordered stream may stay open without sending anything.
pub(crate) const STREAM_IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long an ordered stream is slowed down, for want of room, before it is refused.
pub(crate) const STREAM_PATIENCE: Duration = Duration::from_secs(2);
/// How long admission stays paused for the governor's signature, once the epoch is closed.
pub(crate) const GOVERNOR_TIMEOUT: Duration = Duration::from_secs(30);
/// How long calls get to finish when the service stops.
pub(crate) const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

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
    /// The most open connections.
    pub connections: usize,
}

impl Limits {
    /// The limits unless others are set.
    pub const DEFAULT: Self = Self {
        backlog: 20_000,
        caller_rate: 2_000,
        caller_burst: 20_000,
        connections: 768,
    };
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
    /// Copies of the trace. The service does not start if one holds anything that it lacks.
    pub not_behind: Vec<PathBuf>,
    /// The address of the public service. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// The certificate and key, if the public service speaks TLS.
    pub tls: Option<Tls>,
    /// Allows listening beyond loopback without TLS, where anyone on the path reads the requests.
    pub insecure_plaintext: bool,
    /// Who may submit, unless everyone may.
    pub tokens: Option<Tokens>,
    /// Whether to serve the operator's calls, and name their port in the folder's `endpoint` file.
    pub operator_calls: bool,
    /// How long a request waits for others to fill its batch.
    pub batch_wait: Duration,
    /// How long after an audit the next one is due, if anything happened. `None`: only on demand.
    pub audit_interval: Option<Duration>,
    /// The limits.
    pub limits: Limits,
}

impl Options {
    /// The default of [`Self::batch_wait`].
    pub const BATCH_WAIT: Duration = Duration::from_millis(10);
    /// The default of [`Self::audit_interval`].
    pub const AUDIT_INTERVAL: Duration = Duration::from_secs(600);

    pub(crate) fn check(&self) -> Result<()> {
        let require = |holds: bool, what: String| holds.then_some(()).ok_or(Error::Invalid(what));
        let exposed = !self.listen.ip().to_canonical().is_loopback();
        if exposed && self.tls.is_none() && !self.insecure_plaintext {
            return Err(Error::Plaintext(self.listen));
        }
        require(
            (1..=MAX_UNPROVEN as u64).contains(&self.limits.backlog),
            format!("the backlog is from 1 to {MAX_UNPROVEN} requests: verifiers hold no more"),
        )?;
        require(
            self.limits.connections > 0,
            "allow at least one connection".into(),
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
            not_behind: Vec::new(),
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
            insecure_plaintext: false,
            tokens: None,
            operator_calls: true,
            batch_wait: Self::BATCH_WAIT,
            audit_interval: Some(Self::AUDIT_INTERVAL),
            limits: Limits::DEFAULT,
        }
    }
}
