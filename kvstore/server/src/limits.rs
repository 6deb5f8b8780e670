//! The limits that every server has. `docs/operations.md` explains each.

use std::time::Duration;

/// The most bytes in one message from a client. A service's largest request takes 18 KiB.
pub const MAX_MESSAGE_BYTES: usize = 32 << 10;
/// The most bytes in the headers of one call, or of one scrape.
pub const MAX_HEADER_BYTES: u32 = 16 << 10;
/// The most calls at once on one connection. HTTP/2 makes further ones wait in the client.
pub const MAX_CALLS_PER_CONNECTION: u32 = 256;
/// The most calls at once of those who may submit, over all connections.
pub const MAX_SUBMITTER_CALLS: usize = 8192;
/// The most other calls at once that all connections share, for each gRPC service.
pub const MAX_STRANGER_CALLS: usize = 512;
/// How many such calls each connection may have beyond that, so that a new one always gets an answer.
pub const STRANGER_CALLS_PER_CONNECTION: usize = 4;
/// The most callers whose rate is tracked at once.
pub const MAX_TRACKED_CALLERS: usize = 100_000;
/// How long a peer may take over a TLS handshake, or to answer a ping.
pub const PEER_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a peer may send nothing at all. One that is alive answers pings well within it.
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a call may take from its headers to the start of its answer.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// How long calls get to finish when the server stops.
pub const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);
